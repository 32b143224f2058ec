// The remedies that change where or when a job runs: `other_gpu` and `wait`.
#pragma once

#include "recovery/remedies.hpp"

namespace trainctl::recovery {

/// For a busy or faulty card, any other that is free. For one that is too small, a larger one.
Proposal other_gpu(const Situation& situation, const Diagnosis& failure, const Settings& failed);

Proposal wait_for_card(const Situation& situation, const Settings& failed);

/// How long a job that found its card busy goes on waiting for a free one, before it makes do with what is left.
std::optional<Millis> patience_after(const Situation& situation, Remedy remedy, Millis delay);

}  // namespace trainctl::recovery
