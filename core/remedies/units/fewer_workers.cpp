#include "remedies/remedies.hpp"
#include "remedies/shortage.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_fewer_workers(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const Shortage shortage(facts);
  const auto workers = next.values.workers().value_or(0);
  const bool was_loading = shortage.phase() == Phase::data && workers > 0 && !shortage.leaks();
  if (failure.cause == Cause::host_oom && !failure.details.contains("worker") && !was_loading) return {};
  if (workers == 0) return refuse("the job has no workers left");
  // If half as many did not do, each holds too much.
  const auto fewer = was_loading && workers < facts.first.values.workers() ? 0 : workers / 2;
  next.values.set(Setting::workers, fewer);
  return {next, strf("workers {} → {}", workers, fewer)};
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
