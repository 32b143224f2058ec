// The client reads progress itself, so that watching costs the daemon nothing.
#pragma once

#include "logs/job_progress.hpp"

namespace trainctl::client {

using logs::Progress;
using logs::read_samples;
using logs::Sample;
using logs::time_of;
using logs::warnings_of;

/// Through the process's one reader, from any thread.
std::optional<Progress> read_progress(const Job& job, Time now);

/// Fills in `progress`, and adds its warnings, in a job's JSON or in that of each of {"jobs": [...]}.
void add_progress(Json& jobs);

}  // namespace trainctl::client
