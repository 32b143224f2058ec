#include "os/allocation.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "os/file.hpp"
#include "os/process.hpp"
#include "os/variables.hpp"

namespace trainctl::os {
namespace {

constexpr const char* name_variable = "TRAINCTL_ALLOCATION";
constexpr const char* gpus_variable = "TRAINCTL_ALLOCATION_GPUS";
constexpr const char* keeper_variable = "TRAINCTL_ALLOCATION_KEEPER";

/// The parent of the Slurm task that this process descends from.
std::string find_keeper() {
  const auto task = to_number(variable("SLURM_TASK_PID"));
  for (auto process = find_process(::getpid()); process && process->parent > 1;
       process = find_process(process->parent)) {
    if (process->pid == task) return std::to_string(process->parent);
  }
  return "";
}

}  // namespace

void notice_allocation() {
  // salloc's shell has a job id too, but is on the login node.
  const char* job = std::getenv("SLURM_JOB_ID");
  const char* node = std::getenv("SLURMD_NODENAME");
  if (job == nullptr || node == nullptr || std::getenv(name_variable) != nullptr) return;
  // Each task of an srun has an end of its own, and may have GPUs of its own.
  const auto step = variable("SLURM_STEP_ID");
  const auto task = step.empty() ? "" : "." + step + "." + variable("SLURM_PROCID");
  ::setenv(name_variable, (job + task + "-" + node).c_str(), 1);
  ::setenv(keeper_variable, find_keeper().c_str(), 1);
  const char* gpus = nullptr;
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    if (gpus == nullptr) gpus = std::getenv(name);
  }
  ::setenv(gpus_variable, gpus == nullptr || std::string_view(gpus) == "NoDevFiles" ? "" : gpus, 1);
}

std::string_view allocation_noun() { return "Slurm job"; }

std::string allocation() {
  auto name = variable(name_variable);
  std::ranges::replace(name, '/', '_');
  return name;
}

bool is_visiting_allocation() { return !allocation().empty() && std::getenv(gpus_variable) == nullptr; }

std::optional<pid_t> allocation_keeper() {
  const auto pid = to_number(variable(keeper_variable));
  return pid ? std::optional(static_cast<pid_t>(*pid)) : std::nullopt;
}

std::optional<std::vector<std::string>> allocated_gpus() {
  if (allocation().empty()) return std::nullopt;
  const auto list = variable(gpus_variable);
  const auto names = pieces(list, ", ");
  return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace trainctl::os
