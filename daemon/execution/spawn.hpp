#pragma once

#include <string>
#include <vector>

namespace trainctl::execution {

/// Starts a program in a session of its own, with none of this environment, /dev/null for its standard streams, and
/// only `fds` of this process's descriptors, as 3, 4 and so on. All its signals are blocked. Returns what went wrong,
/// or "". The program may run even then.
std::string spawn_detached(const std::string& program, const std::vector<std::string>& arguments,
                           const std::vector<int>& fds);

}  // namespace trainctl::execution
