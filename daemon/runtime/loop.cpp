#include "runtime/loop.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "runtime/log.hpp"

namespace trainctl::runtime {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::size_t most_idle_workers = 2;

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

struct Loop::State {
  asio::io_context context;

  // A few workers wait, without ever waking, for the next task. None is ever queued behind another.
  std::mutex mutex;
  std::condition_variable handed;
  std::deque<std::function<Task()>> for_idle;
  std::size_t idle = 0;

  void work(std::function<Task()> task) {
    for (;;) {
      auto done = std::exchange(task, nullptr)();
      std::unique_lock lock(mutex);
      const bool stays = idle < most_idle_workers;
      if (stays) ++idle;
      lock.unlock();
      asio::post(context, std::move(done));
      if (!stays) return;
      lock.lock();
      handed.wait(lock, [this] { return !for_idle.empty(); });
      task = std::move(for_idle.front());
      for_idle.pop_front();
    }
  }
};

Loop::Loop() : state_(std::make_shared<State>()) {}
Loop::~Loop() = default;

asio::io_context& Loop::context() { return state_->context; }

void Loop::run() {
  const auto keep_running = asio::make_work_guard(context());
  while (!context().stopped()) {
    try {
      context().run();
    } catch (const std::exception& error) {
      log::error(strf("unexpected: {}", error.what()));
    }
  }
}

void Loop::stop() { context().stop(); }

void Loop::post(Task task) { asio::post(context(), std::move(task)); }

// A sleeping thread is the first choice: once Asio has had a timer, it wakes every five minutes for ever.
void Loop::after(Millis delay, Task task) {
  try {
    std::thread([state = state_, delay, task]() mutable {
      std::this_thread::sleep_for(delay);
      asio::post(state->context, std::move(task));
    }).detach();
  } catch (const std::system_error&) {
    const auto timer = std::make_shared<asio::steady_timer>(context(), delay);
    timer->async_wait([timer, task = std::move(task)](const error_code&) { task(); });
  }
}

void Loop::in_background(const std::function<Task()>& work) {
  if (std::unique_lock lock(state_->mutex); state_->idle > 0) {
    --state_->idle;
    state_->for_idle.push_back(work);
    lock.unlock();
    state_->handed.notify_one();
    return;
  }
  try {
    std::thread([state = state_, task = work]() mutable { state->work(std::move(task)); }).detach();
  } catch (const std::system_error&) {
    post(work());  // Out of threads: late is better than never.
  }
}

void Loop::on_bytes(os::Fd fd, std::function<bool(std::optional<char>)> take) {
  const auto reading = std::make_shared<Reading>(Reading{{context(), fd.get()}, std::move(take)});
  fd.release();
  await_byte(reading);
}

void Loop::on_signals(const std::vector<int>& signals, std::function<void(int)> handler) {
  const auto set = std::make_shared<asio::signal_set>(context());
  for (const int signal : signals) set->add(signal);
  await_signal(set, std::move(handler));
}

Time now() { return current_time(); }

}  // namespace trainctl::runtime
