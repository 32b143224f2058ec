#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_fewer_workers(const RetryFacts& /*facts*/, const Diagnosis& failure, Settings next) {
  if (failure.cause == Cause::host_oom && !failure.details.contains("worker")) return {};
  const auto workers = next.values.workers().value_or(0);
  if (workers == 0) return refuse("the job has no workers left");
  next.values.set(Setting::workers, workers / 2);
  return {next, strf("workers {} → {}", workers, workers / 2)};
}

std::optional<std::string> workers_obstacle(const RetryFacts& facts) {
  return facts.first.values.workers() == 0 ? "the job starts with no workers" : missing_knob(facts, Setting::workers);
}

}  // namespace

Unit fewer_workers_unit() {
  return {.causes = Turns{{10, {Cause::host_oom, Cause::shm_exhausted}}},
          .change = Change::for_any_device,
          .alters = "",
          .assumes = "fewer workers give the same samples, though random augmentation draws other numbers",
          .devices = " cuda mps cpu ",
          .purpose = "when data-loading workers run out of memory",
          .obstacle = workers_obstacle,
          .propose = propose_fewer_workers,
          .words = words_of("with", Setting::workers),
          .learn = [](const Settings& last, Settings& lesson) {
            lesson.values.set(Setting::workers, last.values.workers());
            return true;
          }};
}

}  // namespace trainctl::remedies
