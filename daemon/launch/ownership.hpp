// Which of the checkpoints that appeared during an attempt are someone else's.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"
#include "launch/watched_files.hpp"

namespace trainctl::launch {

/// Where this attempt of another job may have written. It touches no file.
Neighbour as_neighbour(const Job& job, const Attempt& attempt);

/// Globs for the `shared` of an attempt that has ended. A checkpoint is someone else's if a neighbour's own glob
/// matches it. One that the job was not seen to save is too, if the job was seen to save others like it, or if a
/// neighbour could have written it. That is any neighbour where the hook would have seen the job's own save, and
/// otherwise one with no glob whose places hold it. May block on a slow disk.
std::vector<std::string> foreign_checkpoints(const Writes& span, const std::vector<Neighbour>& neighbours,
                                             const Saves& saves);

}  // namespace trainctl::launch
