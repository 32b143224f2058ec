#include "remedies/remedies.hpp"
#include "remedies/shortage.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_retry(const RetryFacts& facts, const Diagnosis& failure, const Settings& same) {
  if (failure.cause == Cause::host_oom || failure.cause == Cause::gpu_oom) {
    if (!Shortage(facts).leaks() || !facts.history.back().checkpointed) return {};
    return {same, "the same again, since its memory grew from update to update and a new process starts without that"};
  }
  const auto allowed = failure.cause == Cause::crash || failure.cause == Cause::gpu_fault ? 1 : 3;
  auto done = times_tried(facts, Remedy::retry, failure.cause);
  if (failure.cause == Cause::gpu_fault) done += times_tried(facts, Remedy::other_gpu, failure.cause);
  if (done >= allowed) return refuse(strf("it failed the same way {} times", done + 1));
  const auto delay = backoff(facts, done);
  return {
      same,
      strf("the same again{}, since this can pass by itself", delay > Millis(0) ? " in " + format_duration(delay) : ""),
      delay};
}

}  // namespace

Unit retry_unit() {
  return {.causes = Turns{{55, {Cause::gpu_oom, Cause::host_oom}},
                          {40, {Cause::gpu_fault}},
                          {10, {Cause::comm_failure, Cause::network, Cause::hang, Cause::lost, Cause::crash}}},
          .change = Change::none,
          .alters = "",
          .assumes = "",
          .devices = " cuda mps cpu ",
          .purpose = "after a crash, a hang, a network error, a reboot or a leak",
          .obstacle = [](const RetryFacts& /*facts*/) { return std::nullopt; },
          .propose = propose_retry,
          .words = "unchanged",
          .learn = never_learned};
}

}  // namespace trainctl::remedies
