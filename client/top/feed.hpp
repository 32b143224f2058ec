// Keeps a snapshot fresh, and carries out orders, on threads of its own: a slow daemon, driver or disk holds up no key.
#pragma once

#include <memory>

#include "client/top/snapshot.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// Its threads may be stuck in a call, so they run until the process ends, which must be without static destructors.
class Feed {
 public:
  struct Shared;

  explicit Feed(os::Paths paths);
  /// Once the locale has been set, which is not safe beside other threads.
  void start();

  /// Can be read once there is news since the last `take`.
  [[nodiscard]] int fd() const;
  Snapshot take();

  void set_focus(const Focus& focus);
  void give(const Order& order);
  /// Waits for the orders given so far. Returns whether all were answered within `patience`.
  bool finish_orders(Millis patience);

 private:
  os::Paths paths_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace trainctl::client
