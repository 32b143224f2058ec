#include "remedies/lesson.hpp"

#include <algorithm>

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

  Settings lesson = job.first;
  for (const Remedy remedy : last.in_force) {
    if (was_used(remedy, [](const Diagnosis& failure) { return failure.cause == Cause::gpu_busy; })) continue;
    switch (remedy) {
      case Remedy::memory_growth: lesson.memory_growth = true; break;
      case Remedy::allocator:
      case Remedy::op_fallback: lesson.variables = last.variables; break;
      case Remedy::library_path: lesson.library_path = last.library_path; break;
      case Remedy::fewer_workers: lesson.workers = last.workers; break;
      case Remedy::other_gpu: lesson.least_gpu_memory = last.least_gpu_memory; break;
      case Remedy::cpu_mode:
        lesson.cpu_mode = true;
        lesson.precision = last.precision;
        break;
      case Remedy::smaller_batch:
        if (last.effective_batch() != job.first.effective_batch()) continue;
        lesson.batch_size = last.batch_size;
        lesson.grad_accum = last.grad_accum;
        break;
      default: continue;
    }
    lesson.in_force.push_back(remedy);
  }
  return lesson.in_force.empty() ? std::nullopt : std::optional(lesson);
}

}  // namespace trainctl::remedies
