// NVIDIA's GPUs, through NVML.
#pragma once

#include <optional>
#include <string>

#include "os/gpus.hpp"

namespace trainctl::gpu {

/// Nothing where NVML is not installed. Of each process it gives only what the driver knows.
std::optional<os::GpuReport> read_nvidia_gpus(const std::string& root);

/// Whether the PCI bus has an NVIDIA GPU that is not set aside for a virtual machine. This needs no driver.
bool has_nvidia_card(const std::string& root);

}  // namespace trainctl::gpu
