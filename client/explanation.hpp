// A job in words: its title, its state, and the story that `explain` tells.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::client {

/// "job 7 (resnet)", or for a job of a sweep, "job 7 (resnet, lr=0.1)". Not safe to print.
std::string title_of(const Job& job);
/// "job 7 (resnet) failed: ...". Safe to print.
std::string headline(const Job& job);
std::string why_no_retry(JobId id, State unfinished);

/// "CPU mode, batch size 32". Not safe to print.
std::string settings_in_words(const Settings& settings);

/// The job's receipt as rows of a name, what was asked for, and what ran; none where nothing of that is known.
std::vector<std::vector<std::string>> receipt_rows(const Receipt& receipt);

/// What to do about a failure, or so that a rescue keeps the result next time.
std::vector<std::string> advice_for(const Job& job);

/// The lines for a job file that give the settings which rescued `job`; none if `job` was not rescued.
std::vector<std::string> lines_for_job_file(const Job& job);

/// Safe to print.
std::string explanation(const Job& job);

}  // namespace trainctl::client
