#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "os/process.hpp"
#include "runtime/loop.hpp"
#include "supervisor/supervisor.hpp"

namespace trainctl::rpc {

/// What depends on a client's staying: the jobs that it has tied to itself, and inside a Slurm job, the daemon, which
/// stops as soon as it has no client and nothing to do. No job outlives that Slurm job, or goes on outside it.
class Tenancy {
 public:
  Tenancy(runtime::Loop& loop, supervisor::Supervisor& supervisor);

  void tie(std::weak_ptr<void> client, std::vector<JobId> jobs) {
    ties_.emplace_back(std::move(client), std::move(jobs));
  }

  void client_came() { ++clients_; }
  void client_left();
  void stop_if_idle();

 private:
  void watch(const os::Process& keeper);
  void cancel_all(Urgency urgency);

  runtime::Loop* loop_;
  supervisor::Supervisor* supervisor_;
  std::vector<std::pair<std::weak_ptr<void>, std::vector<JobId>>> ties_;
  bool is_transient_;
  bool had_client_ = false;
  int clients_ = 0;
};

}  // namespace trainctl::rpc
