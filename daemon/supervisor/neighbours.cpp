#include "supervisor/neighbours.hpp"

#include <algorithm>

#include "launch/ownership.hpp"

namespace trainctl::supervisor {
namespace {

/// Attempts that write to the same places count as one, so that a large sweep takes no more room than one job.
void add_neighbours(const Job& other, std::size_t attempts, const Attempt& own, std::vector<Neighbour>& neighbours) {
  for (std::size_t index = 0; index < attempts; ++index) {
    const auto& attempt = other.attempts[index];
    if ((attempt.ended && attempt.ended <= own.started) || (own.ended && attempt.started >= own.ended)) continue;
    auto added = launch::as_neighbour(other, attempt);
    const auto same = std::ranges::find_if(
        neighbours, [&](const Neighbour& known) { return known.globs == added.globs && known.places == added.places; });
    if (same == neighbours.end()) {
      neighbours.push_back(std::move(added));
    } else {
      same->from = std::min(same->from, added.from);
      same->to = same->to && added.to ? std::max(same->to, added.to) : std::nullopt;
    }
  }
}

}  // namespace

std::vector<Neighbour> neighbours_of(const Job& job, const Jobs& jobs, store::Store& store,
                                     const std::set<JobId>& unstarted) {
  const auto& own = job.attempts.back();
  if (own.writes.globs.empty()) return {};
  auto neighbours = own.cleaned_neighbours;
  for (const auto& [id, entry] : jobs.unfinished()) {
    if (id != job.id) add_neighbours(entry.job, entry.job.attempts.size() - unstarted.count(id), own, neighbours);
  }
  for (const JobId id : store.ended_after(own.started)) {
    const auto other = jobs.get(id);
    add_neighbours(other, other.attempts.size(), own, neighbours);
  }
  return neighbours;
}

void remember_as_neighbours(const std::vector<JobId>& ended, Jobs& jobs, store::Store& store) {
  std::vector<JobId> watchful;
  Time earliest = Time::max();
  for (const auto& [id, entry] : jobs.unfinished()) {
    const auto& attempts = entry.job.attempts;
    if (attempts.empty() || attempts.back().diagnosis || attempts.back().writes.globs.empty()) continue;
    watchful.push_back(id);
    earliest = std::min(earliest, attempts.back().started);
  }
  const std::set<JobId> going(ended.begin(), ended.end());
  std::vector<Job> others;
  for (const JobId id : store.ended_after(earliest)) {
    if (going.contains(id)) others.push_back(jobs.get(id));
  }
  if (others.empty()) return;
  jobs.change_all(watchful, [&](Job& job) {
    auto& own = job.attempts.back();
    for (const auto& other : others) add_neighbours(other, other.attempts.size(), own, own.cleaned_neighbours);
  });
}

}  // namespace trainctl::supervisor
