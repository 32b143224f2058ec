// Removing trainctl's own folder for a job. Each call may block on a slow disk.
//
// Release 0.1 ran a job among links in `files/` of an attempt's folder, and what the job wrote there is the user's.
#pragma once

#include <string>
#include <vector>

namespace trainctl::launch {

/// The files that a job wrote into an attempt's folder under release 0.1, and that were not moved back.
std::vector<std::string> stranded_files(const std::string& attempt_folder);

/// Removes all but the stranded files, and returns the folders that hold any. Throws std::system_error.
std::vector<std::string> remove_job_folder(const std::string& folder);

}  // namespace trainctl::launch
