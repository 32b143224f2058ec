// AMD's GPUs, through sysfs.
#pragma once

#include <string>

#include "platform/gpus.hpp"

namespace trainctl::platform {

/// Those that ROCm can use. Of each process it gives only what the driver knows.
GpuReport read_amd_gpus(const std::string& root);

}  // namespace trainctl::platform
