#include "gpu/amd.hpp"
#include "gpu/discovery.hpp"
#include "gpu/nvidia.hpp"
#include "gpu/processes.hpp"

namespace trainctl::gpu {
namespace {

os::GpuReport read_first_vendor(const std::string& root) {
  // A driver that is broken for now must not send its jobs to another vendor's GPU.
  const auto nvidia = read_nvidia_gpus(root);
  if (nvidia && (!nvidia->gpus.empty() || !nvidia->problem.empty())) return *nvidia;
  auto amd = read_amd_gpus(root);
  const bool has_amd_card = !amd.gpus.empty() && !amd.gpus[0].unified;
  if (nvidia || has_amd_card || !amd.problem.empty() || !has_nvidia_card(root)) return amd;
  return {.problem =
              "This machine has an NVIDIA GPU, but libnvidia-ml.so.1 cannot be loaded. Install NVIDIA's driver, or "
              "start the container with `--gpus all`."};
}

}  // namespace

os::GpuReport read_gpus(std::string_view token_variable, const std::string& root) {
  auto report = read_first_vendor(root);
  identify_processes(report.gpus, token_variable);
  return report;
}

}  // namespace trainctl::gpu
