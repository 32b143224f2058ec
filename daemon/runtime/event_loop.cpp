#include "runtime/event_loop.hpp"

#include <system_error>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/text.hpp"
#include "runtime/log.hpp"

namespace trainctl::runtime {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

void await_signal(const std::shared_ptr<asio::signal_set>& set, std::function<void(int)> handler) {
  set->async_wait([set, handler = std::move(handler)](const error_code& error, int signal) {
    if (error) return;
    await_signal(set, handler);
    handler(signal);
  });
}

struct Reading {
  asio::posix::stream_descriptor stream;
  std::function<bool(std::optional<char>)> take;
  char byte = 0;
};

// A read, not a wait: a FIFO that had no writer when it was opened reads as ended, but never polls as ready.
void await_byte(const std::shared_ptr<Reading>& reading) {
  reading->stream.async_read_some(asio::buffer(&reading->byte, 1), [reading](const error_code& error, std::size_t) {
    if (reading->take(error ? std::nullopt : std::optional(reading->byte)) && !error) await_byte(reading);
  });
}

}  // namespace

EventLoop::EventLoop() : context_(std::make_shared<asio::io_context>()) {}

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(context());
  while (!context().stopped()) {
    try {
      context().run();
    } catch (const std::exception& error) {
      log::error(strf("unexpected: {}", error.what()));
    }
  }
}

void EventLoop::stop() { context().stop(); }

void EventLoop::post(Task task) { asio::post(context(), std::move(task)); }

void EventLoop::after(Millis delay, Task task) {
  const auto timer = std::make_shared<asio::steady_timer>(context(), delay);
  timer->async_wait([timer, task = std::move(task)](const error_code&) { task(); });
}

// Not a pool, whose threads a few stuck mounts would use up.
void EventLoop::in_background(Task work, Task then) {
  auto both = [context = context_, work = std::move(work), then = std::move(then)]() mutable {
    work();
    asio::post(*context, std::move(then));
  };
  try {
    std::thread(both).detach();
  } catch (const std::system_error&) {
    both();  // Out of threads: late is better than never.
  }
}

void EventLoop::on_bytes(os::Fd fd, std::function<bool(std::optional<char>)> take) {
  const auto reading = std::make_shared<Reading>(Reading{{context(), fd.get()}, std::move(take)});
  fd.release();
  await_byte(reading);
}

void EventLoop::on_signals(const std::vector<int>& signals, std::function<void(int)> handler) {
  const auto set = std::make_shared<asio::signal_set>(context());
  for (const int signal : signals) set->add(signal);
  await_signal(set, std::move(handler));
}

}  // namespace trainctl::runtime
