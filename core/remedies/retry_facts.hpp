#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "job/knob.hpp"

namespace trainctl::remedies {

/// All that a decision rests on. The facts about the machine are gathered by the caller.
struct RetryFacts {
  Spec spec;
  Knobs knobs;
  Settings first;                ///< As the job was submitted.
  Environment environment;       ///< The job's, before trainctl changes any of it.
  std::vector<Attempt> history;  ///< Each with its diagnosis. The last has just failed.
  bool several_gpus = false;
  Bytes host_memory = 0;                      ///< 0 if unknown.
  std::optional<std::string> library_folder;  ///< Where the library that the last attempt missed was found.
  std::vector<Checkpoint> checkpoints;        ///< The job's complete checkpoints, newest first.
  std::string torn_checkpoint;                ///< A newer checkpoint that was not written to its end.
  std::vector<Gpu> cards;                     ///< The cards that the last attempt had.
  std::vector<Gpu> free_cards;                ///< The other cards that the job could have now.
};

}  // namespace trainctl::remedies
