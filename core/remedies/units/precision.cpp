#include <algorithm>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_precision(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto present = next.values.precision().value_or(Precision::fp32);
  const auto was_tried = [&](Precision wanted) {
    return std::ranges::any_of(facts.history,
                               [&](const Attempt& earlier) { return earlier.settings.values.precision() == wanted; });
  };
  const bool half_may_do = present == Precision::bf16 && !next.cpu_mode && !facts.knobs.lacks_half &&
                           !failure.details.contains("half") && !failure.details.contains("mixed") &&
                           !was_tried(Precision::fp16);
  if (!half_may_do && was_tried(Precision::fp32)) return refuse("the job has already run in fp32");
  next.values.set(Setting::precision, half_may_do ? Precision::fp16 : Precision::fp32);
  return {next, strf("precision {} → {}", name_of(present), half_may_do ? "fp16" : "fp32")};
}

std::optional<std::string> precision_obstacle(const RetryFacts& facts) {
  return facts.first.values.precision() == Precision::fp32 ? "the job starts in fp32"
                                                           : missing_knob(facts, Setting::precision);
}

}  // namespace

Unit precision_unit() {
  return {.causes = Turns{{10, {Cause::precision_unsupported}}},
          .change = Change::for_gpu,
          .alters = "precision",
          .assumes = "",
          .devices = " cuda mps cpu ",
          .purpose = "when the device lacks bf16 or fp16",
          .obstacle = precision_obstacle,
          .propose = propose_precision,
          .words = words_of("in", Setting::precision),
          .learn = never_learned};
}

}  // namespace trainctl::remedies
