#include <algorithm>

#include "remedies/remedies.hpp"
#include "remedies/setbacks.hpp"
#include "remedies/shortage.hpp"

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

/// What the changes of the batch that were taken back have left open.
struct Ways {
  bool may_shrink = true;
  bool may_split = true;
  bool divides_batch = false;
  bool spares_evaluation = false;
  std::string finding;  ///< What closed the last of them, if a check did.
};

Ways ways_left(const RetryFacts& facts) {
  Ways ways;
  for (std::size_t index = 1; index < facts.history.size(); ++index) {
    if (backfired(facts.history, index) != Remedy::smaller_batch) continue;
    const auto& attempt = facts.history[index];
    const auto failure = attempt.diagnosis.value_or(Diagnosis{});
    const auto* finding = fatal_finding(attempt);
    const auto is = [&](Finding::Kind kind) { return finding != nullptr && finding->kind == kind; };
    const bool accumulated =
        !facts.knobs.nominal_batch && attempt.settings.values.grad_accum() > facts.first.values.grad_accum();
    ways.finding = finding == nullptr ? "" : finding->words;
    if (is(Finding::Kind::divided) && !ways.divides_batch) {
      ways.divides_batch = true;
    } else if (finding == nullptr && mentions_any(failure.evidence, {"eval"}) && !ways.spares_evaluation) {
      ways.spares_evaluation = true;
    } else if (accumulated && !is(Finding::Kind::not_arrived) && failure.rule != "batch-too-small") {
      ways.may_split = ways.divides_batch = false;
    } else {
      ways.may_shrink = false;
    }
  }
  return ways;
}

/// Why the phase that ran out of memory does not depend on the training's batch, if it does not.
std::optional<std::string> objection_of_phase(const RetryFacts& facts, const Shortage& shortage,
                                              const Diagnosis& failure) {
  if (auto why = shortage.beyond_any_step()) return why;
  const auto phase = shortage.phase();
  const auto& seen = shortage.seen();
  if (!phase || phase == Phase::train) return std::nullopt;
  const auto size = seen.model > 0 ? strf(" (the weights are {})", format_size(seen.model)) : "";
  if (phase == Phase::eval) {
    // Before any update, the evaluation may only have been the first to use the training's batch size.
    if (seen.updates.value_or(0) == 0 && !seen.evaluation && !facts.knobs.eval_batch_size) return std::nullopt;
    if (facts.spec.hook == Hook::scale) return std::nullopt;
    return "it is the evaluation that runs out of memory, and not the training";
  }
  if (asks_for_smaller_batch(facts)) return std::nullopt;
  if (phase == Phase::data) {
    const bool is_untried = seen.batch_bytes == 0 && times_tried(facts, Remedy::smaller_batch, failure.cause) == 0;
    if (is_untried || shortage.has_large_batches()) return std::nullopt;
    return "the memory ran out while data were read, and a batch is small, so it is the data set that does not fit";
  }
  if (phase != Phase::setup)
    return strf("the memory ran out in {}, which the batch has no part in{}",
                phase == Phase::save ? "saving" : "the optimiser", size);
  if (failure.cause != Cause::host_oom && seen.model == 0 && !facts.knobs.is(Setting::batch_size, Via::hook))
    return std::nullopt;
  return "the memory ran out before the model was given a batch, so it is the weights or the data that do not fit" +
         size;
}

/// Why a split would change the result, or cannot be shown not to, where `retry.keep_results` forbids that.
std::optional<std::string> objection_to_split(const RetryFacts& facts) {
  if (!facts.spec.retry.keep_results) return std::nullopt;
  const auto baseline = facts.first.baseline.value_or(Observation{});
  const auto& knobs = facts.knobs;
  if (!baseline.coupling.empty())
    return strf("its {} would see smaller batches, which `retry.keep_results` forbids", baseline.coupling);
  if (!knobs.without_accumulation.empty())
    return strf("{} has no accumulation beside it, so `retry.keep_results` forbids a change",
                knobs.without_accumulation);
  const bool can_be_shown = facts.history.empty() || (baseline.plan && baseline.plan->grad_accum);
  if (can_be_shown || knobs.is_accumulation_asked_for) return std::nullopt;
  return "its split could only be assumed to keep the result; `retry.keep_results` allows that only if the "
         "accumulation is written in the command or the job file";
}

Proposal propose_smaller_batch(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto& spec = facts.spec;
  const auto batch = next.values.batch_size().value_or(1);
  const auto ways = ways_left(facts);
  if (!ways.may_shrink || (!ways.may_split && spec.retry.keep_results))
    return refuse(
        strf("{}, and was taken back", ways.finding.empty() ? "it broke the job" : "it showed that " + ways.finding));
  const Shortage shortage(facts);
  if (auto objection = objection_of_phase(facts, shortage, failure)) return refuse(std::move(*objection));
  next.divides_batch = ways.divides_batch;
  next.spares_evaluation = ways.spares_evaluation;
  if (batch / 2 < spec.min_batch_size) {
    return refuse(
        strf("the batch size is {}, and cannot be halved without going below {}", batch, spec.min_batch_size));
  }
  if (batch_plays_no_part(facts, failure, next)) {
    const bool by_variable = facts.knobs.is(Setting::batch_size, Via::env);
    return refuse(strf("the error's numbers stayed the same when the batch shrank, so the batch is not the cause{}",
                       by_variable ? ", or the script does not read TRAINCTL_BATCH_SIZE" : ""));
  }
  auto most = largest_plausible_batch(batch, failure);
  if (most < spec.min_batch_size) {
    return refuse(strf("even at a batch size of {}, the failed request would not fit the device", spec.min_batch_size));
  }

  const auto& knobs = facts.knobs;
  const bool accumulates = knobs.accumulates() && ways.may_split;
  // Unless a split can be shown to keep the result, recomputing keeps the batch as large as it can be.
  const auto baseline = facts.first.baseline.value_or(Observation{});
  const bool can_be_equivalent = accumulates && baseline.plan && baseline.coupling.empty();
  const bool may_recompute =
      !next.recompute_room && shortage.gains_by_recomputing() && !was_recomputing_taken_back(facts);
  const bool recomputes =
      may_recompute && (batch / shortage.parts_needed(false) < spec.min_batch_size ||
                        (!can_be_equivalent && !asks_for_smaller_batch(facts) && shortage.parts_needed(false) > 2));
  if (recomputes) shortage.add_recomputing(next);
  shortage.add_thrift(next);
  most = std::min(most, std::max(batch / shortage.parts_needed(recomputes), spec.min_batch_size));
  const auto* beside = recomputes ? "; its activations are recomputed too" : "";

  const auto effective = next.effective_batch();
  const auto accumulation_at = [&](std::int64_t size) {
    return knobs.nominal_batch ? automatic_accumulation(*knobs.nominal_batch, size) : (effective + (size / 2)) / size;
  };
  const auto divisor = largest_divisor(knobs.splits_evenly ? batch : effective, spec.min_batch_size, most);
  if (accumulates && divisor && *divisor * accumulation_at(*divisor) == effective) {
    if (auto objection = objection_to_split(facts)) return refuse(std::move(*objection));
    const auto accumulation = next.values.grad_accum().value_or(1);
    next.values.set(Setting::batch_size, divisor);
    next.values.set(Setting::grad_accum, effective / *divisor);
    return {next, strf("batch size {} → {} and grad_accum {} → {}, so the effective batch stays {}{}", batch, *divisor,
                       accumulation, effective / *divisor, effective, beside)};
  }
  if (spec.retry.keep_results) {
    return refuse(
        strf("no allowed size divides the effective batch of {}, which `retry.keep_results` keeps", effective));
  }
  next.values.set(Setting::batch_size, most);
  next.values.set(Setting::grad_accum, accumulates ? accumulation_at(most) : facts.first.values.grad_accum());
  if (accumulates && knobs.splits_evenly && knobs.has(Setting::grad_accum))
    next.values.set(Setting::grad_accum, effective / batch * (batch / most));
  const auto advice = knobs.absent.find(Setting::grad_accum);
  return {next,
          strf("batch size {} → {}, which changes the effective batch from {} to {}{}{}", batch, most, effective,
               next.effective_batch(), advice == knobs.absent.end() ? "" : strf(" ({})", advice->second), beside)};
}

std::optional<std::string> batch_obstacle(const RetryFacts& facts) {
  if (auto why = missing_knob(facts, Setting::batch_size)) return why;
  const auto& spec = facts.spec;
  const bool may_find_one = facts.history.empty() && facts.knobs.at_run_time.contains(Setting::grad_accum);
  if (spec.retry.keep_results && !facts.knobs.accumulates() && !may_find_one) {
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
          .assumes = "",
          .devices = " cuda mps cpu ",
          .purpose =
              [](const RetryFacts& facts) {
                const auto& knobs = facts.knobs;
                const auto batch = facts.first.values.batch_size();
                if (knobs.nominal_batch && batch > knobs.nominal_batch)
                  return strf("when memory runs out; the effective batch falls as far as {}", *knobs.nominal_batch);
                return std::string(
                    knobs.accumulates() ? "when memory runs out; keeps the effective batch"
                    : knobs.at_run_time.contains(Setting::grad_accum)
                        ? "when memory runs out; keeps the effective batch if the program can accumulate"
                        : "when memory runs out; with no accumulation in sight it changes the effective batch");
              },
          .obstacle = batch_obstacle,
          .propose = propose_smaller_batch,
          .words = words_of("at", Setting::batch_size),
          .learn =
              [](const Settings& last, Settings& lesson) {
                if (last.effective_batch() != lesson.effective_batch()) return false;
                lesson.values.set(Setting::batch_size, last.values.batch_size());
                lesson.values.set(Setting::grad_accum, last.values.grad_accum());
                lesson.divides_batch = last.divides_batch;
                lesson.spares_evaluation = last.spares_evaluation;
                lesson.variables = last.variables;
                return true;
              }};
}

}  // namespace trainctl::remedies
