#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "client/commands.hpp"
#include "client/daemon_start.hpp"
#include "client/terminal.hpp"
#include "client/top/feed.hpp"
#include "client/top/screen.hpp"
#include "client/top/view.hpp"

namespace trainctl::client {
namespace {

/// The feed wakes the screen sooner, unless the feed is stuck.
constexpr Millis longest_wait(1500);
constexpr Millis order_patience(3000);

/// Returns the signal that ended `top`, or 0.
int watch(Feed& feed, const os::Paths& paths) {
  Screen screen;
  feed.start(paths);
  View view;
  Input input;
  while (input.signal == 0 && !view.has_quit()) {
    view.update(feed.take(), current_time());
    screen.draw(view.render(screen.size()));
    feed.set_focus(view.focus());
    input = screen.wait(feed.fd(), longest_wait);
    // Keys act on the queue as it was drawn, so that a key means the job that the user saw.
    for (const int code : input.keys) {
      if (const auto order = view.press(code)) feed.give(*order);
    }
  }
  return input.signal;
}

}  // namespace

int top(const Options& options) {
  if (options.json) throw Error(Fault::usage, "`top` has no JSON; use `trainctl status --json`");
  if (::isatty(STDIN_FILENO) != 1 || !prints_to_terminal())
    throw Error(Fault::usage, "`top` needs a terminal for its input and output; use `trainctl status`, or `ssh -t`");
  const auto paths = os::Paths::locate();
  // Before the screen opens, so that the error of a daemon that cannot start is shown in full.
  connect_or_start(paths);
  const auto feed = std::make_shared<Feed>();
  const int signal = watch(*feed, paths);
  if (!feed->finish_orders(order_patience)) remark("the daemon has not answered the last key; see `trainctl status`");
  if (signal != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  std::_Exit(exit_status::done);
}

}  // namespace trainctl::client
