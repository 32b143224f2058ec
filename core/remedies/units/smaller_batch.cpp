#include <algorithm>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

/// At most half of `batch`, and less where even the one failed request would not fit the whole device at that size.
std::int64_t largest_plausible_batch(std::int64_t batch, const Diagnosis& failure) {
  std::int64_t size = batch / 2;
  const auto requested = failure.number("requested");
  const auto total = failure.number("total");
  if (!requested || !total) return size;
  // Halving again and again, not dividing once, keeps a power of two one.
  const double per_sample = static_cast<double>(*requested) / static_cast<double>(batch);
  while (size > 0 && per_sample * static_cast<double>(size) >= static_cast<double>(*total)) size /= 2;
  return size;
}

/// The largest divisor of `number` from `least` to `most`.
std::optional<std::int64_t> largest_divisor(std::int64_t number, std::int64_t least, std::int64_t most) {
  std::int64_t best = 0;
  for (std::int64_t small = 1; small <= most && small <= number / small; ++small) {
    if (number % small == 0) best = std::max({best, small, number / small <= most ? number / small : 0});
  }
  return best >= least && best > 0 ? std::optional(best) : std::nullopt;
}

/// Whether two failures report the very same sizes, as they do when the batch plays no part in them.
bool numbers_stood_still(const Diagnosis& before, const Diagnosis& after) {
  return before.cause == after.cause && after.numbers.contains("requested") && before.numbers == after.numbers;
}

/// Whether an earlier attempt with a larger batch, and otherwise the same, failed with the very same numbers.
bool batch_plays_no_part(const RetryFacts& facts, const Diagnosis& failure, const Settings& settings) {
  return std::ranges::any_of(facts.history, [&](const Attempt& earlier) {
    return earlier.diagnosis && earlier.diagnosis->cause != Cause::gpu_busy &&
           earlier.settings.cpu_mode == settings.cpu_mode &&
           earlier.settings.values.batch_size() > settings.values.batch_size() &&
           numbers_stood_still(*earlier.diagnosis, failure);
  });
}

Proposal propose_smaller_batch(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto& spec = facts.spec;
  const auto batch = next.values.batch_size().value_or(1);
  if (batch / 2 < spec.min_batch_size) {
    return refuse(
        strf("the batch size is {}, and cannot be halved without going below {}", batch, spec.min_batch_size));
  }
  if (batch_plays_no_part(facts, failure, next)) {
    const bool by_variable = facts.knobs.is(Setting::batch_size, Via::env);
    return refuse(strf("the error's numbers stayed the same when the batch shrank, so the batch is not the cause{}",
                       by_variable ? ", or the script does not read TRAINCTL_BATCH_SIZE" : ""));
  }
  const auto most = largest_plausible_batch(batch, failure);
  if (most < spec.min_batch_size) {
    return refuse(strf("even at a batch size of {}, the failed request would not fit the device", spec.min_batch_size));
  }

  const auto& knobs = facts.knobs;
  const auto effective = next.effective_batch();
  const auto accumulation_at = [&](std::int64_t size) {
    return knobs.nominal_batch ? automatic_accumulation(*knobs.nominal_batch, size) : (effective + (size / 2)) / size;
  };
  const auto divisor = largest_divisor(knobs.splits_evenly ? batch : effective, spec.min_batch_size, most);
  if (knobs.accumulates() && divisor && *divisor * accumulation_at(*divisor) == effective) {
    const auto accumulation = next.values.grad_accum().value_or(1);
    next.values.set(Setting::batch_size, divisor);
    next.values.set(Setting::grad_accum, effective / *divisor);
    return {next, strf("batch size {} → {} and grad_accum {} → {}, so the effective batch stays {}", batch, *divisor,
                       accumulation, effective / *divisor, effective)};
  }
  if (spec.retry.keep_results) {
    return refuse(
        strf("no allowed size divides the effective batch of {}, which `retry.keep_results` keeps", effective));
  }
  next.values.set(Setting::batch_size, most);
  if (knobs.accumulates()) next.values.set(Setting::grad_accum, accumulation_at(most));
  if (knobs.splits_evenly && knobs.has(Setting::grad_accum))
    next.values.set(Setting::grad_accum, effective / batch * (batch / most));
  const auto advice = knobs.absent.find(Setting::grad_accum);
  return {next, strf("batch size {} → {}, which changes the effective batch from {} to {}{}", batch, most, effective,
                     next.effective_batch(), advice == knobs.absent.end() ? "" : strf(" ({})", advice->second))};
}

std::optional<std::string> batch_obstacle(const RetryFacts& facts) {
  if (auto why = missing_knob(facts, Setting::batch_size)) return why;
  const auto& spec = facts.spec;
  if (spec.retry.keep_results && !facts.knobs.accumulates() &&
      !(facts.history.empty() && facts.knobs.is(Setting::batch_size, Via::hook))) {
    return "it would change the effective batch, which `retry.keep_results` forbids; give the job a `grad_accum`";
  }
  if (const auto batch = facts.first.values.batch_size(); batch && *batch / 2 < spec.min_batch_size) {
    return strf("a batch size of {} cannot be halved without going below {}", *batch, spec.min_batch_size);
  }
  return std::nullopt;
}

}  // namespace

Unit smaller_batch_unit() {
  return {.causes = Turns{{70, {Cause::gpu_reservation, Cause::gpu_oom, Cause::gpu_busy, Cause::host_oom}}},
          .change = Change::for_gpu,
          .alters = "",
          .purpose =
              [](const RetryFacts& facts) {
                return facts.knobs.accumulates()
                           ? "when memory runs out; keeps the effective batch"
                           : "when memory runs out; with no accumulation in sight it changes the effective batch";
              },
          .obstacle = batch_obstacle,
          .propose = propose_smaller_batch,
          .words = words_of("at", Setting::batch_size),
          .learn =
              [](const Settings& last, Settings& lesson) {
                if (last.effective_batch() != lesson.effective_batch()) return false;
                lesson.values.set(Setting::batch_size, last.values.batch_size());
                lesson.values.set(Setting::grad_accum, last.values.grad_accum());
                return true;
              }};
}

}  // namespace trainctl::remedies
