#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

constexpr int most_waits = 3;

Proposal propose_wait(const RetryFacts& facts, const Diagnosis& /*failure*/, const Settings& failed) {
  const auto done = times_tried(facts, Remedy::wait, Cause::gpu_busy);
  if (done >= most_waits) return {.text = strf("the GPU was still busy after {} waits", done)};
  const auto delay = backoff(facts, done);
  return {failed,
          strf("the same again in {}{}", format_duration(delay),
               facts.cards.empty() ? ", in case the GPU is free by then" : ", or later if no GPU is free by then"),
          delay};
}

}  // namespace

Unit wait_unit() {
  return {.causes = Turns{{40, {Cause::gpu_busy}}},
          .change = Change::none,
          .alters = "",
          .assumes = "",
          .devices = " cuda mps ",
          .purpose = "when other processes hold its GPU",
          .obstacle = needs_gpu,
          .propose = propose_wait,
          .words = "after a wait",
          .learn = never_learned};
}

}  // namespace trainctl::remedies
