#pragma once

#include <functional>
#include <string>

#include "os/paths.hpp"

namespace trainctl::rpc {

struct Milestones {
  std::function<void()> listening;  ///< Clients can connect, and nothing can keep the daemon from starting any more.
  std::function<void()> ready;      ///< Clients are answered.
};

/// Puts the daemon's parts together, and runs them until it is told to stop. The caller holds the daemon's lock.
/// `programs` is the folder of the daemon's executable.
void serve(const os::Paths& paths, const std::string& programs, const Milestones& milestones);

}  // namespace trainctl::rpc
