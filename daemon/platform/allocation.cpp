#include "platform/allocation.hpp"

#include <algorithm>
#include <cstdlib>

#include "platform/file.hpp"

namespace trainctl::platform {
namespace {

constexpr const char* name_variable = "TRAINCTL_ALLOCATION";
constexpr const char* gpus_variable = "TRAINCTL_ALLOCATION_GPUS";

}  // namespace

void notice_allocation() {
  // salloc's shell has a job id too, but is on the login node.
  const char* job = std::getenv("SLURM_JOB_ID");
  const char* node = std::getenv("SLURMD_NODENAME");
  if (job == nullptr || node == nullptr || std::getenv(name_variable) != nullptr) return;
  ::setenv(name_variable, (std::string(job) + "-" + node).c_str(), 1);
  const char* gpus = nullptr;
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    if (gpus == nullptr) gpus = std::getenv(name);
  }
  ::setenv(gpus_variable, gpus == nullptr || std::string_view(gpus) == "NoDevFiles" ? "" : gpus, 1);
}

std::string allocation() {
  const char* value = std::getenv(name_variable);
  std::string name = value == nullptr ? "" : value;
  std::ranges::replace(name, '/', '_');
  return name;
}

std::optional<std::vector<std::string>> allocated_gpus() {
  if (allocation().empty()) return std::nullopt;
  const char* list = std::getenv(gpus_variable);
  const auto names = pieces(list == nullptr ? "" : list, ", ");
  return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace trainctl::platform
