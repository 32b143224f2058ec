#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/gpu.hpp"
#include "os/gpus.hpp"
#include "runtime/loop.hpp"
#include "store/store.hpp"

namespace trainctl::supervisor {

/// What is known of the GPUs. It asks the driver only when told to, and in another process, which may hang.
class GpuWatch {
 public:
  using Clock = std::chrono::steady_clock;

  struct Rest {
    Time until;
    std::string why;
  };

  /// Called on the loop. It returns the work of asking the driver within this time, which is done on a worker thread.
  using Prober = std::function<std::function<os::GpuReport()>(Millis patience)>;

  GpuWatch(runtime::Loop& loop, store::Store& store, Prober prober);

  /// Whether the last reading began at `moment` or later. After one that failed, any will do for a while.
  [[nodiscard]] bool was_read_since(Clock::time_point moment) const;
  /// Calls `then` from the loop once that is so, or at once if it is.
  void when_read_since(Clock::time_point moment, std::function<void()> then);
  /// The same, but after `patience` at the latest.
  void when_read_since(Clock::time_point moment, Millis patience, std::function<void()> then);
  [[nodiscard]] bool was_ever_read() const { return read_at_.has_value(); }

  [[nodiscard]] const os::GpuReport& report() const { return report_; }
  [[nodiscard]] Inventory inventory() const;

  /// Keeps jobs off a card for an hour.
  void rest(const std::string& id, const std::string& why);
  [[nodiscard]] std::optional<Rest> rest_of(const std::string& id) const;
  [[nodiscard]] std::optional<Time> next_end_of_rest() const;

 private:
  void read();
  void take(os::GpuReport report);

  runtime::Loop* loop_;
  store::Store* store_;
  Prober prober_;
  os::GpuReport report_;
  std::optional<Clock::time_point> read_at_;
  Clock::time_point answered_at_;
  Clock::time_point left_alone_until_;
  bool is_reading_ = false;
  std::vector<std::pair<Clock::time_point, std::function<void()>>> waiting_;
  std::map<std::string, Rest> rests_;
};

}  // namespace trainctl::supervisor
