// Attempts that a remedy broke: the program refused the change, or its check showed that it does something else.
#pragma once

#include <optional>
#include <vector>

#include "job/job.hpp"

namespace trainctl::remedies {

/// What the check found that ends the attempt and takes its change back, if anything.
const Finding* fatal_finding(const Attempt& attempt);

/// The remedy that brought about the failure of the attempt at `index`, if one did.
std::optional<Remedy> backfired(const std::vector<Attempt>& history, std::size_t index);

/// The attempt to start again from: the last one that no remedy broke. Nothing if a lesson broke them all.
std::optional<std::size_t> last_sound_attempt(const std::vector<Attempt>& history);

}  // namespace trainctl::remedies
