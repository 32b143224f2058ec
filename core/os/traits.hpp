// What a process inherits besides its environment: umask, niceness, CPU affinity and resource limits.
// Captured in the client and applied to the job, so that it runs as it would in the submitter's shell.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace trainctl::os {

using Traits = std::map<std::string, std::string>;

Traits capture_traits();

/// Applies each trait as far as this process may. Returns the names of the traits that could not be matched.
std::vector<std::string> apply_traits(const Traits& traits);

/// Sheds the limits of whichever shell happened to start this process, as far as it may.
void lift_limits();

/// Unblocks all signals and gives each its default action.
void reset_signals();

}  // namespace trainctl::os
