// Each remedy: whether it applies to a failure, and what it changes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remedies/retry_facts.hpp"

namespace trainctl::remedies {

/// Either a change, or the reason why there is none.
struct Proposal {
  std::optional<Settings> settings;
  std::string text;  ///< The change, or why not and how to make it possible; empty if it has no bearing.
  Millis delay{0};
};

/// The remedies for a cause, in the order to try them.
std::vector<Remedy> remedies_for(Cause cause);

/// `failed` is the attempt to improve on. It must have a diagnosis.
Proposal propose(Remedy remedy, const RetryFacts& facts, const Attempt& failed);

/// How often the remedy was tried for this cause since the job last wrote a checkpoint.
int times_tried(const RetryFacts& facts, Remedy remedy, Cause cause);
/// The pause before an unchanged attempt, after `done` others.
Millis backoff(const RetryFacts& facts, int done);

/// Why the job itself keeps this remedy from ever being used, whatever the failure; empty if nothing does.
std::optional<std::string> obstacle(Remedy remedy, const RetryFacts& facts);

/// What these settings change that may make the result differ from the job as submitted.
std::vector<std::string> alterations(const Settings& first, const Settings& settings);

}  // namespace trainctl::remedies
