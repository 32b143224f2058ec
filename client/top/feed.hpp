// Keeps a snapshot fresh, and carries out orders, on threads of its own: a slow daemon, driver or disk holds up no key.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "client/top/snapshot.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// The threads may be stuck in a call, so they run until the process ends, which must be without static destructors.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  /// Call this once the locale has been set, since setting the locale is not safe beside other threads.
  void start(const os::Paths& paths);

  /// Can be read once there is news since the last `take`.
  [[nodiscard]] int fd() const { return news_.read.get(); }
  Snapshot take();

  void set_focus(const Focus& focus);
  void give(const Order& order);
  /// Waits for the orders given so far. Returns whether all were answered within `patience`.
  bool finish_orders(Millis patience);

 private:
  void watch_queue(const os::Paths& paths);
  void watch_gpus(const os::Paths& paths);
  void serve_orders(const os::Paths& paths);
  /// Runs `change` under the lock, and wakes the screen.
  void publish(const std::function<void()>& change);

  std::mutex mutex_;
  std::condition_variable changed_;
  Snapshot snapshot_;
  Focus focus_;
  bool is_stale_ = false;     ///< The next snapshot is wanted at once.
  std::deque<Order> orders_;  ///< The first is being carried out.
  os::Pipe news_ = os::make_pipe();
};

}  // namespace trainctl::client
