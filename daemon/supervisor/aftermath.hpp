// What follows from a job's end for other jobs.
#pragma once

#include "supervisor/jobs.hpp"

namespace trainctl::supervisor {

/// Stores what the job teaches, or drops what it has shown to be needless.
void learn_from(const Job& job, store::Store& store);

/// Holds the rest of its sweep, if this was the last of the first three to fail of one cause that has no remedy.
/// Returns the jobs that it held.
std::vector<JobId> hold_hopeless_sweep(const Job& job, Jobs& jobs);

}  // namespace trainctl::supervisor
