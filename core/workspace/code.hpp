#pragma once

#include <string>

#include "job/spec.hpp"

namespace trainctl::workspace {

/// Changes when a script that the command names does, or the git commit of a script's folder or the work folder.
/// Empty for a job that has none of these. `environment` has the PATH to git. May block on a slow disk.
std::string fingerprint_code(const Spec& spec, const Environment& environment);

}  // namespace trainctl::workspace
