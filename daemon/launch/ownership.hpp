// Which of the checkpoints that appeared during an attempt are someone else's.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"
#include "launch/watched_files.hpp"

namespace trainctl::launch {

/// Where this attempt of another job may have written. This function touches no file.
Neighbour as_neighbour(const Job& job, const Attempt& attempt);

/// Globs for Writes::shared of an attempt that has ended. A checkpoint is someone else's if a neighbour's own glob
/// matches it. So is a checkpoint that the hook did not see the job save, if the job saved others like it or if a
/// neighbour could have written it. Where the hook would have seen the job's save, any running neighbour could have;
/// elsewhere only a neighbour with no glob whose `places` hold the checkpoint. May block on a slow disk.
std::vector<std::string> foreign_checkpoints(const Writes& span, const std::vector<Neighbour>& neighbours,
                                             const Saves& saves);

}  // namespace trainctl::launch
