// The sizes in an out-of-memory message, and what they tell.
#pragma once

#include <string_view>
#include <vector>

#include "diagnose/diagnose.hpp"
#include "diagnose/rule_table.hpp"
#include "job/diagnosis.hpp"

namespace trainctl::diagnose {

/// Fills in the diagnosis's numbers from `message`. A named group that is no size becomes one of its details.
void read_numbers(const std::vector<Pattern>& patterns, std::string_view message, Diagnosis& diagnosis);

/// Whether it was the job's own `gpu_memory` that its request ran into.
bool hit_cap(const Diagnosis& diagnosis, Bytes cap);

/// Turns a `gpu_oom` into `gpu_busy` where the numbers show that others hold the card, or adds them to the summary.
void weigh_numbers(Diagnosis& diagnosis, std::string_view message, const DiagnosisContext& context);

/// The last of the cards on which the driver shows that other processes hold much, if there is one.
const Gpu* card_held_by_others(const std::vector<Gpu>& cards);

/// Turns the diagnosis into `gpu_busy`, for a card of which other processes hold `held` of `total`.
void blame_others(Diagnosis& diagnosis, Bytes held, Bytes total);

}  // namespace trainctl::diagnose
