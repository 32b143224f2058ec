#pragma once

#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "base/units.hpp"

namespace trainctl::runtime {

/// The one thread that owns the daemon's state, with its clocks. Every callback runs on it. EventLoop is the real one;
/// the supervisor's tests have one whose time they move.
class Loop {
 public:
  using Task = std::function<void()>;
  using Instant = std::chrono::steady_clock::time_point;

  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  /// The time of day, which someone may set, and the time on a clock that nobody sets.
  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual Instant steady_now() const = 0;

  virtual void post(Task task) = 0;
  virtual void after(Millis delay, Task task) = 0;

  /// Runs `work` on a thread of its own, so that one stuck disk holds up nothing else. Then `done` is called with a
  /// function, to be called once, that returns the result or throws what `work` threw.
  template <typename Work, typename Done>
  void offload(Work work, Done done) {
    const auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Work>()>>(std::move(work));
    in_background([task] { (*task)(); },
                  [task, done = std::move(done)] { done([&] { return task->get_future().get(); }); });
  }

 private:
  virtual void in_background(Task work, Task then) = 0;
};

}  // namespace trainctl::runtime
