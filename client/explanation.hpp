// A job's story, for `explain`.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::client {

/// "CPU mode, batch size 32". Not safe to print.
std::string settings_in_words(const Settings& settings);

/// What the changes mean for the results, or what to do about a failure.
std::vector<std::string> advice_for(const Job& job);

/// The lines for a job file that start a job at the settings which rescued this one; none if it was not rescued.
std::vector<std::string> lines_for_job_file(const Job& job);

/// Safe to print.
std::string explanation(const Job& job);

}  // namespace trainctl::client
