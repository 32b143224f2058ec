#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "runtime/loop.hpp"
#include "scheduler/queue.hpp"
#include "supervisor/gpu_watch.hpp"
#include "supervisor/jobs.hpp"
#include "supervisor/live_settings.hpp"

namespace trainctl::supervisor {

/// The pause before a step that could not be stored is tried again.
inline constexpr Millis pause_after_trouble(1000);

/// Decides when to look at the queue, and begins the attempts that the scheduler places. It polls the GPUs only while
/// a job waits for memory that no job of its own holds.
class Dispatcher {
 public:
  /// `begun` is told of each job whose new attempt has been stored.
  Dispatcher(runtime::Loop& loop, Jobs& jobs, GpuWatch& gpus, LiveSettings& settings, std::function<void(JobId)> begun);

  void dispatch();
  void dispatch_soon();

  scheduler::Host host();
  /// A scheduling pass on the last reading of the GPUs. The pass is valid until a job changes.
  scheduler::Pass look();

 private:
  /// The time of day at which a job began to wait for its next attempt, on a clock that nobody sets.
  struct Anchor {
    std::size_t attempts = 0;
    Time time;
    std::chrono::steady_clock::time_point since;
  };

  Millis clock_shift_of(const Job& job, Time time);
  void skip_the_doomed();
  void begin(const scheduler::Pass& pass);
  void wake_at(Time time);

  runtime::Loop* loop_;
  Jobs* jobs_;
  GpuWatch* gpus_;
  LiveSettings* settings_;
  std::function<void(JobId)> begun_;

  std::map<JobId, int> passed_;
  std::map<JobId, Anchor> anchors_;
  Millis poll_pause_{0};
  bool is_posted_ = false;
  bool awaits_reading_ = false;
  std::optional<std::chrono::steady_clock::time_point> alarm_;
};

}  // namespace trainctl::supervisor
