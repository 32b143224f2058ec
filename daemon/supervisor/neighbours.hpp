// The jobs that ran beside an attempt, and so may have written among its checkpoints. They are looked up once, when the
// attempt has ended, so that starting a job changes no other job's record.
#pragma once

#include <set>
#include <vector>

#include "supervisor/jobs.hpp"

namespace trainctl::supervisor {

/// For the job's last attempt; none if that keeps no checkpoints. `unstarted` are the jobs whose last attempt is still
/// being prepared.
std::vector<Neighbour> neighbours_of(const Job& job, const Jobs& jobs, store::Store& store,
                                     const std::set<JobId>& unstarted);

/// Before these ended jobs are removed: leaves them with the attempts that they ran beside, and that are not yet
/// examined.
void remember_as_neighbours(const std::vector<JobId>& ended, Jobs& jobs, store::Store& store);

}  // namespace trainctl::supervisor
