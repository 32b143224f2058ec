// The name of a notebook's executed copy. Every machine and every allocation counts its jobs from 1, so a name
// with the job's id in it may belong to another job. Each call may block on a slow disk.
#pragma once

#include <string>

#include "job/job.hpp"

namespace trainctl::launch {

/// For a first attempt: takes the first free name among NAME.ipynb, NAME-2.ipynb and so on, by writing the notebook as
/// submitted there, and returns its path. An `output` without the job's id is the user's own choice, and is returned as
/// it is. Doing it again for the same `attempt_folder` gives the same name.
std::string claim_executed_copy(const Spec& spec, const Submitter& submitter, JobId job,
                                const std::string& attempt_folder);

/// Once the first attempt has ended: removes what was written to take the name, if the notebook never began to run.
void release_unused_claim(const Spec& spec, const std::string& attempt_folder);

}  // namespace trainctl::launch
