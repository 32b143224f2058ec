// The remedies that change where or when a job runs: `other_gpu` and `wait`.
#pragma once

#include "remedies/remedies.hpp"

namespace trainctl::remedies {

/// For a busy or faulty card, any other that is free. For one that is too small, a larger one.
Proposal other_gpu(const RetryFacts& facts, const Diagnosis& failure, const Settings& failed);

Proposal wait_for_card(const RetryFacts& facts, const Settings& failed);

/// How long a job that found its card busy goes on waiting for a free one, before it makes do with what is left.
std::optional<Millis> patience_after(const RetryFacts& facts, Remedy remedy, Millis delay);

}  // namespace trainctl::remedies
