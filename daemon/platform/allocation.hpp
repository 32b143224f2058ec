// Inside a Slurm job, trainctl has a state folder and a daemon of that job's own, so that nothing leaves the
// allocation.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trainctl::platform {

/// For a client: if it runs in a Slurm job, sets the variables that the next two read, here and in its daemon.
void notice_allocation();

/// "JOB-NODE", or "" outside one.
std::string allocation();

/// As in CUDA_VISIBLE_DEVICES. Nothing outside an allocation.
std::optional<std::vector<std::string>> allocated_gpus();

}  // namespace trainctl::platform
