// An allocation is a cluster's job that trainctl itself runs inside. There it has a state folder and a daemon of that
// job's own, so that nothing leaves the allocation.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace trainctl::os {

/// For a client: if it runs in one, sets the variables that the rest read, here and in its daemon.
void notice_allocation();

/// "JOB-NODE", "JOB.STEP.TASK-NODE" under srun, or "" outside one.
std::string allocation();

/// What users call one.
std::string_view allocation_noun();

/// Whether the user has named it from outside, to look at what it left.
bool is_visiting_allocation();

/// The cluster's process, which lives for as long as the allocation does. Empty if it cannot be seen, as from a
/// container.
std::optional<pid_t> allocation_keeper();

/// As in CUDA_VISIBLE_DEVICES. Nothing outside an allocation.
std::optional<std::vector<std::string>> allocated_gpus();

}  // namespace trainctl::os
