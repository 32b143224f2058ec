#include "supervisor/sweep_hold.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "remedies/remedies.hpp"
#include "supervisor/transitions.hpp"

namespace trainctl::supervisor {

std::vector<JobId> hold_hopeless_sweep(const Job& job, Jobs& jobs) {
  constexpr std::int64_t trial = 3;
  if (job.state != State::failed || job.retry_of || job.sweep_size <= trial || job.sweep_place >= trial) return {};
  const auto cause = job.cause.value_or(Cause::unknown);
  if (!remedies::remedies_for(cause).empty()) return {};
  auto rest = jobs.with_its_sweep(job.id);
  const auto failed_so = std::ranges::count_if(rest, [&](JobId id) {
    if (id >= sweep_of(job).first + trial) return false;
    const auto member = jobs.get(id);
    return member.state == State::failed && member.cause == cause;
  });
  if (failed_so < trial) return {};
  std::erase_if(rest, [&](JobId id) {
    const auto found = jobs.unfinished().find(id);
    return found == jobs.unfinished().end() ||
           (found->second.job.state != State::queued && !waits_in_executors_queue(found->second.job));
  });
  const auto why = strf("held, since the sweep's first three jobs all failed with {} (see `trainctl explain {}`)",
                        name_of(cause), job.id);
  jobs.change_all(rest, [&](Job& member) { hold(member, why); });
  return rest;
}

}  // namespace trainctl::supervisor
