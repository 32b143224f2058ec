#pragma once

#include <string>

#include "job/spec.hpp"

namespace trainctl::workspace {

/// Changes when a script that the command names does, or the git commit of a script's folder or the work folder.
/// Empty for a job that has none of these. It throws nothing, and may block on a slow disk.
std::string fingerprint_code(const Spec& spec);

}  // namespace trainctl::workspace
