#pragma once

#include <map>

#include "runtime/loop.hpp"

namespace trainctl::test {

/// A loop with no threads, whose clocks move only when a test moves them.
class FakeLoop : public runtime::Loop {
 public:
  [[nodiscard]] Time now() const override { return Time(std::chrono::hours(500'000)) + elapsed_ + set_by_; }
  [[nodiscard]] Instant steady_now() const override { return Instant(std::chrono::hours(1) + elapsed_); }
  void post(Task task) override { after(Millis(0), std::move(task)); }
  void after(Millis delay, Task task) override {
    tasks_.emplace(elapsed_ + std::max(delay, Millis(0)), std::move(task));
  }

  /// Runs all that becomes due within this time.
  void advance(Millis time = Millis(0)) {
    const auto end = elapsed_ + time;
    while (!tasks_.empty() && tasks_.begin()->first <= end) {
      const auto task = tasks_.extract(tasks_.begin());
      elapsed_ = task.key();
      task.mapped()();
    }
    elapsed_ = end;
  }

  /// As an administrator would, which leaves the steady clock alone.
  void set_time_of_day_by(Millis shift) { set_by_ += shift; }
  /// As the daemon's death would.
  void drop_tasks() { tasks_.clear(); }
  [[nodiscard]] bool is_idle() const { return tasks_.empty(); }

 private:
  void in_background(Task work, Task then) override {
    post([this, work = std::move(work), then = std::move(then)] {
      work();
      post(then);
    });
  }

  Millis elapsed_{0};
  Millis set_by_{0};
  std::multimap<Millis, Task> tasks_;
};

}  // namespace trainctl::test
