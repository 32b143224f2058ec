// Asks the GPU drivers. Only trainctl-gpus does so, since a driver may bloat, crash or hang the process that loads it.
#pragma once

#include <string>
#include <string_view>

#include "os/gpus.hpp"

namespace trainctl::gpu {

/// A process's token is the value of `token_variable` in its environment or an ancestor's. `root` is "" but in tests.
os::GpuReport read_gpus(std::string_view token_variable, const std::string& root = "");

}  // namespace trainctl::gpu
