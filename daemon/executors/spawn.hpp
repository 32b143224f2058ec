#pragma once

#include <string>
#include <vector>

namespace trainctl::executors {

struct SpawnProblem {
  std::string text;  ///< Empty if there was none.
  bool is_shortage = false;
};

/// Starts a program in a session of its own, with none of this environment, /dev/null for its standard streams, and
/// only `fds` of this process's descriptors, as 3, 4 and so on. All its signals are blocked. It may run even if a
/// problem is returned.
SpawnProblem spawn_detached(const std::string& program, const std::vector<std::string>& arguments,
                            const std::vector<int>& fds);

}  // namespace trainctl::executors
