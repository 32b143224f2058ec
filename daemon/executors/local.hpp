#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "executors/executor.hpp"
#include "executors/kept_program.hpp"
#include "executors/shim_process.hpp"
#include "runtime/loop.hpp"

namespace trainctl::executors {

/// Runs each attempt on this machine, under a shim of its own.
class LocalExecutor : public Executor {
 public:
  LocalExecutor(runtime::Loop& loop, KeptProgram& shim, std::string spare_folder);

  void start(const Handle& handle, const Launch& launch, Listener listener) override;
  bool adopt(const Handle& handle, Listener listener) override;
  void stop(const Handle& handle, Urgency urgency) override;
  void end_if_idle(const Handle& handle) override;
  void acknowledge(const Handle& handle) override;
  void rest() override;

 private:
  /// Reports the outcome if the shim is done; otherwise looks again after a pause that grows.
  void look(const Handle& handle, const Done& done, Millis pause);
  void watch(const Handle& handle, os::Fd alive, Listener listener);
  void start_spare(const std::string& program);
  void time_spare();

  runtime::Loop* loop_;
  KeptProgram* shim_;
  std::string spare_folder_;
  std::unique_ptr<SpareShim> spare_;
  bool wants_spare_ = false;
  bool is_starting_spare_ = false;
  bool is_timing_spare_ = false;
  std::chrono::steady_clock::time_point last_start_;
};

}  // namespace trainctl::executors
