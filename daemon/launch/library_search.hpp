#pragma once

#include <optional>
#include <string>

#include "job/spec.hpp"

namespace trainctl::launch {

/// The folder that holds a CUDA library of exactly this file name: under CUDA_HOME, the job's conda or Python
/// environment, or a usual CUDA folder below `root`. Never a folder of link-time stubs. May block on a slow disk.
std::optional<std::string> find_library_folder(const std::string& library, const Spec& spec,
                                               const Environment& environment, const std::string& root = "");

}  // namespace trainctl::launch
