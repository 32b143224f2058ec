#pragma once

#include <system_error>

#include "attempt/folder.hpp"
#include "executors/executor.hpp"
#include "os/file.hpp"

namespace trainctl::test {

/// Runs nothing. It notes what it is asked, and an attempt ends when the test says so.
class FakeExecutor : public executors::Executor {
 public:
  struct Run {
    executors::Handle handle;
    executors::Launch launch;
    Listener listener;
    std::optional<Urgency> stopped;
    bool is_held = false;

    void end(const Exit& exit, std::string_view output, Time now) const {
      os::make_folders(handle.folder);
      os::replace_file(attempt::Folder{handle.folder}.log(), output);
      listener.done({.exit = exit, .ended = now});
    }
  };

  void start(const executors::Handle& handle, const executors::Launch& launch, Listener listener) override {
    if (const int error = std::exchange(next_error, 0))
      throw std::system_error(error, std::generic_category(), "start");
    runs.push_back({handle, launch, std::move(listener)});
  }
  bool adopt(const executors::Handle& handle, Listener listener) override {
    run_of(handle).listener = std::move(listener);
    return false;
  }
  void stop(const executors::Handle& handle, Urgency urgency) override { run_of(handle).stopped = urgency; }
  void hold(const executors::Handle& handle, bool is_held) override { run_of(handle).is_held = is_held; }
  void end_if_idle(const executors::Handle& /*handle*/) override {}
  [[nodiscard]] std::string default_device(const Spec& /*spec*/) const override { return "cuda"; }

  std::vector<Run> runs;  ///< In the order of their starts.
  int next_error = 0;     ///< The errno with which the next start fails.

 private:
  Run& run_of(const executors::Handle& handle) {
    const auto found = std::ranges::find(runs, handle.token, [](const Run& run) { return run.handle.token; });
    return found == runs.end() ? never_started_ : *found;
  }

  Run never_started_;
};

}  // namespace trainctl::test
