// The client reads progress itself, so that watching costs the daemon nothing.
#pragma once

#include "progress/reader.hpp"

namespace trainctl::client {

using progress::Progress;
using progress::read_samples;
using progress::Sample;
using progress::time_of;
using progress::warnings_of;

/// Through the process's one reader, from any thread.
std::optional<Progress> read_progress(const Job& job, Time now);

/// Fills in `progress`, and adds its warnings, in a job's JSON or in that of each of {"jobs": [...]}.
void add_progress(Json& jobs);

}  // namespace trainctl::client
