// AMD's GPUs, through sysfs.
#pragma once

#include <string>

#include "os/gpus.hpp"

namespace trainctl::gpu {

/// Those that ROCm can use. Of each process it gives only what the driver knows.
os::GpuReport read_amd_gpus(const std::string& root);

}  // namespace trainctl::gpu
