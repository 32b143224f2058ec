// An allocation is a cluster's job that trainctl itself runs inside. Each allocation gets a state folder and a daemon
// of its own, so that nothing leaves the allocation.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace trainctl::os {

/// In an allocation, a client sets the variables that the functions below read, both in the client and in its daemon.
void notice_allocation();

/// "JOB-NODE", "JOB.STEP.TASK-NODE" under srun, or "" outside an allocation.
std::string allocation();

/// What users call an allocation.
std::string_view allocation_noun();

/// Whether the user has named an allocation from outside it, to look at the jobs that it left.
bool is_visiting_allocation();

/// The cluster's process, which lives for as long as the allocation does. Empty if it cannot be seen, as from a
/// container.
std::optional<pid_t> allocation_keeper();

/// As in CUDA_VISIBLE_DEVICES. Nothing outside an allocation.
std::optional<std::vector<std::string>> allocated_gpus();

}  // namespace trainctl::os
