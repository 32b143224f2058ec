// Starting a shim for a local attempt.
#pragma once

#include <optional>
#include <string>

#include "attempt/folder.hpp"
#include "executors/spawn.hpp"
#include "os/file.hpp"

namespace trainctl::executors {

struct ShimProcess {
  os::Fd alive;
  SpawnProblem problem;
};

/// Empty if a shim has the folder already, or has started the job. Throws std::system_error only if none was started.
std::optional<ShimProcess> start_shim(const std::string& program, const attempt::Folder& folder,
                                      const std::string& launch);

/// A shim that has been started ahead, in a folder of its own, and waits to be told its attempt. Between short jobs
/// that is a quarter of the gap. It ends with this object or the daemon, unless it has been used.
class SpareShim {
 public:
  /// Throws std::system_error.
  SpareShim(const std::string& program, const std::string& path);
  SpareShim(const SpareShim&) = delete;
  SpareShim& operator=(const SpareShim&) = delete;
  ~SpareShim();

  /// Makes its folder the attempt's. Empty, with nothing started, if it has died, that folder has files already, or
  /// the launch is too large for a pipe.
  std::optional<ShimProcess> use(const attempt::Folder& folder, const std::string& launch);

 private:
  void remove_files() const;

  attempt::Folder folder_;
  ShimProcess process_;
  os::Fd orders_;
};

}  // namespace trainctl::executors
