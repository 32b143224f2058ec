#pragma once

#include "os/process.hpp"
#include "runtime/event_loop.hpp"
#include "supervisor/supervisor.hpp"

namespace trainctl::rpc {

/// Inside a cluster's allocation, stops the daemon as soon as it has no client and nothing to do, and sees that no job
/// outlives the allocation or goes on outside it. Elsewhere it does nothing.
class IdleExit {
 public:
  IdleExit(runtime::EventLoop& loop, supervisor::Supervisor& supervisor);

  void client_came() { ++clients_; }
  void client_left();
  void stop_if_idle();

 private:
  void watch(const os::Process& keeper);
  void cancel_all(Urgency urgency);

  runtime::EventLoop* loop_;
  supervisor::Supervisor* supervisor_;
  bool is_transient_;
  bool had_client_ = false;
  int clients_ = 0;
};

}  // namespace trainctl::rpc
