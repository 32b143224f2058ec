// The checkpoints that a job has written. Each call may block on a slow disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace trainctl::workspace {

struct Checkpoints {
  std::vector<Checkpoint> complete;  ///< Newest first, and no more than are worth trying.
  std::string torn;                  ///< One that is newer than all these, and was not written to its end.
  std::string shared;                ///< One that another job may have written.
};

/// `marker` is the file that a checkpoint's folder gets last, if that is known.
Checkpoints find_checkpoints(const std::vector<Writes>& writes, const std::string& marker);

/// Whether two absolute globs can match the same file.
bool may_overlap(const std::string& first, const std::string& second);

/// The files of a checkpoint that would bring its batch size back, as they should be instead, by their paths.
std::map<std::string, std::string> corrections_for(const Checkpoint& checkpoint, const Settings& settings);

}  // namespace trainctl::workspace
