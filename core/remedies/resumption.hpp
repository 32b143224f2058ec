// Attempts that failed of what trainctl gave them, not of the job: a flag it does not take, a checkpoint it cannot
// load.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::remedies {

/// The added flags and keys that this attempt's error names as unknown.
std::vector<std::string> refused_in(const Attempt& attempt);
std::set<std::string> refused_keys(const std::vector<Attempt>& history);

/// Whether the attempt at `index` seems to have failed in loading its checkpoint.
bool failed_to_load(const std::vector<Attempt>& history, std::size_t index);

/// The newest of `found` that has not failed to load. After three in a row have, or all, nothing; but if
/// those failures did not speak of loading, they are not held against the checkpoints.
std::optional<Checkpoint> checkpoint_to_use(const std::vector<Attempt>& history, const std::vector<Checkpoint>& found);

/// Whether `checkpoint_to_use` has come round to one that was suspected before.
bool has_tried_all(const std::vector<Attempt>& history, const std::vector<Checkpoint>& found);

}  // namespace trainctl::remedies
