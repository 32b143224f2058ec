#pragma once

#include <string>

#include "job/spec.hpp"

namespace trainctl::workspace {

/// A hash of the scripts that the command names, and of the git commits of their folders and the work folder.
/// Empty for a job that has none of these. `environment` has the PATH to git. May block on a slow disk.
std::string fingerprint_code(const Spec& spec, const Environment& environment);

}  // namespace trainctl::workspace
