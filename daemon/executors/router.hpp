#pragma once

#include <utility>

#include "executors/executor.hpp"

namespace trainctl::executors {

/// Passes each attempt on to the executor that its handle names.
class Router : public Executor {
 public:
  Router(Executor& local, Executor& slurm) : local_(&local), slurm_(&slurm) {}

  void start(const Handle& handle, const Launch& launch, Listener listener) override {
    of(handle).start(handle, launch, std::move(listener));
  }
  bool adopt(const Handle& handle, Listener listener) override { return of(handle).adopt(handle, std::move(listener)); }
  void stop(const Handle& handle, Urgency urgency) override { of(handle).stop(handle, urgency); }
  void end_if_idle(const Handle& handle) override { of(handle).end_if_idle(handle); }
  void hold(const Handle& handle, bool is_held) override { of(handle).hold(handle, is_held); }
  void acknowledge(const Handle& handle) override { of(handle).acknowledge(handle); }
  void rest() override { local_->rest(); }

 private:
  Executor& of(const Handle& handle) { return handle.on_slurm ? *slurm_ : *local_; }

  Executor* local_;
  Executor* slurm_;
};

}  // namespace trainctl::executors
