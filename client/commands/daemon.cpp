#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/terminal.hpp"
#include "os/lock.hpp"

namespace trainctl::client {
namespace {

constexpr Millis stop_patience(20'000);
constexpr Millis stop_pause(2);

int show_stopped(const os::Paths& paths, const Options& options, const char* text = "the daemon is not running\n") {
  const Json state{
      {"running", false}, {"pid", nullptr}, {"socket", paths.socket()}, {"version", nullptr}, {"protocol", nullptr}};
  print_result(options.json, state, text);
  return exit_status::done;
}

int show_running(const Json& state, const Options& options) {
  const auto text = strf("trainctld {} is running, with pid {}, on {}", text_at(state, "version"),
                         state.at("pid").get<int>(), text_at(state, "socket"));
  print_result(options.json, state, printable(text) + '\n');
  return exit_status::done;
}

}  // namespace

int daemon_start(const Options& options) { return show_running(Connection().call("daemon.status"), options); }

int daemon_status(const Options& options) {
  Connection daemon;
  return daemon.attach() ? show_running(daemon.call("daemon.status"), options) : show_stopped(daemon.paths(), options);
}

int daemon_stop(const Options& options) {
  Connection daemon;
  if (!daemon.attach()) return show_stopped(daemon.paths(), options);
  const auto lock = daemon.paths().daemon_lock();
  const auto holder = os::process_lock_holder(lock);
  daemon.call("daemon.stop");
  for (Millis waited(0); holder && os::process_lock_holder(lock) == holder; waited += stop_pause) {
    if (waited > stop_patience) throw Error(Fault::unreachable, strf("the daemon (pid {}) has not stopped", *holder));
    std::this_thread::sleep_for(stop_pause);
  }
  return show_stopped(
      daemon.paths(), options,
      "the daemon has stopped; running attempts go on, and the next trainctl command that needs one starts another\n");
}

}  // namespace trainctl::client
