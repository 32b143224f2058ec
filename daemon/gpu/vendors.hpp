// What each vendor's driver tells on Linux. Of a process, a driver knows only its pid, its memory and whether it draws.
#pragma once

#include <optional>
#include <string>

#include "os/gpus.hpp"

namespace trainctl::gpu {

/// Through NVML. Nothing where NVML is not installed.
std::optional<os::GpuReport> read_nvidia_gpus(const std::string& root);

/// Whether the PCI bus has an NVIDIA GPU that is not set aside for a virtual machine. This needs no driver.
bool has_nvidia_card(const std::string& root);

/// The GPUs that ROCm can use, through sysfs.
os::GpuReport read_amd_gpus(const std::string& root);

}  // namespace trainctl::gpu
