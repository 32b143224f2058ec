#pragma once

#include "supervisor/jobs.hpp"

namespace trainctl::supervisor {

/// Holds the rest of its sweep, if this was the last of the first three to fail of one cause that has no remedy.
/// Returns the jobs that it held.
std::vector<JobId> hold_hopeless_sweep(const Job& job, Jobs& jobs);

}  // namespace trainctl::supervisor
