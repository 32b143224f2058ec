#pragma once

#include <string>

#include "executors/executor.hpp"
#include "executors/kept_program.hpp"
#include "runtime/event_loop.hpp"

namespace trainctl::executors {

/// Runs each attempt on this machine, under a shim of its own.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(runtime::EventLoop& loop, KeptProgram& shim);

  void start(const Handle& handle, const Launch& launch, Listener listener) override;
  bool adopt(const Handle& handle, Listener listener) override;
  void stop(const Handle& handle, Urgency urgency) override;
  void end_if_idle(const Handle& handle) override;
  [[nodiscard]] std::string default_device(const Spec& spec) const override;

 private:
  /// Reports the outcome if the shim is done; otherwise looks again after a pause that grows.
  void look(const Handle& handle, const Done& done, Millis pause);
  void watch(const Handle& handle, os::Fd alive, Listener listener);

  runtime::EventLoop* loop_;
  KeptProgram* shim_;
};

}  // namespace trainctl::executors
