#include <algorithm>

#include "remedies/planner.hpp"
#include "remedies/remedies.hpp"

namespace trainctl::remedies {

std::optional<Settings> lesson_of(const Job& job) {
  if (job.state != State::succeeded || job.attempts.size() < 2) return std::nullopt;
  if (!job.attempts.back().configs.missed.empty()) return std::nullopt;
  const auto& last = job.attempts.back().settings;
  const auto was_used = [&](Remedy remedy, auto test) {
    return std::ranges::any_of(job.attempts, [&](const Attempt& attempt) {
      return attempt.remedy == remedy && attempt.diagnosis && test(*attempt.diagnosis);
    });
  };
  if (was_used(Remedy::cpu_mode, [](const Diagnosis& failure) { return !failure.is_metal_fault(); }))
    return std::nullopt;

  const auto is_of_the_batch = [](const std::string& what) {
    return is_listed(what, " effective_batch split schedule ");
  };
  Settings lesson = for_attempt(job.first);
  for (const Remedy remedy : last.in_force) {
    if (was_used(remedy, [](const Diagnosis& failure) { return failure.cause == Cause::gpu_busy; })) continue;
    if (remedy == Remedy::smaller_batch && std::ranges::any_of(job.altered, is_of_the_batch)) continue;
    if (unit_of(remedy).learn(last, lesson)) lesson.in_force.push_back(remedy);
  }
  return lesson.in_force.empty() ? std::nullopt : std::optional(lesson);
}

}  // namespace trainctl::remedies
