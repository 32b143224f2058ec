// The checkpoints that a job has written. Each call may block on a slow disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "settings/document.hpp"

namespace trainctl::launch {

struct Checkpoints {
  std::vector<Checkpoint> complete;  ///< Newest first, and no more than are worth trying.
  std::string torn;                  ///< A checkpoint newer than all of `complete` that was not written to its end.
  std::string shared;                ///< A checkpoint that another run may have written, wholly or in part.
};

/// `marker` is the file that a checkpoint's folder gets last, if that is known.
Checkpoints find_checkpoints(const std::vector<Writes>& writes, const std::string& marker);

/// The file of a checkpoint that would bring its batch size back, with the text that it should have instead.
std::optional<settings::ChangedFile> correction_for(const Checkpoint& checkpoint, const Settings& settings);

}  // namespace trainctl::launch
