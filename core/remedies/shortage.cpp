#include "remedies/shortage.hpp"

#include <algorithm>

#include "remedies/setbacks.hpp"

namespace trainctl::remedies {
namespace {

constexpr Bytes least_telling_step = 32 * mib;  // A smaller one is lost in the allocator's own noise.
constexpr double device_headroom = 1.2;
constexpr double host_headroom = 1.4;
constexpr const char* thrift_variable = "MALLOC_MMAP_THRESHOLD_";
constexpr const char* tunables_variable = "GLIBC_TUNABLES";

}  // namespace

Shortage::Shortage(const RetryFacts& facts) : facts_(&facts) {
  if (facts.history.empty()) return;
  const auto& attempt = facts.history.at(last_sound_attempt(facts.history).value_or(0));
  settings_ = attempt.settings;
  peak_memory_ = attempt.exit.value_or(Exit{}).peak_memory;
  failure_ = attempt.diagnosis.value_or(Diagnosis{});
  const auto cause = failure_.cause;
  if (cause == Cause::host_oom || cause == Cause::gpu_oom || cause == Cause::gpu_busy)
    seen_ = attempt.observed.value_or(Observation{});
}

bool Shortage::is_models_memory() const {
  return !seen_.device.empty() && seen_.device != "several" && is_on_host() == (seen_.device == "cpu");
}

bool Shortage::is_thrifty() const {
  return settings_.variables.contains(thrift_variable) || facts_->environment.contains(thrift_variable);
}

Bytes Shortage::host_capacity() const {
  const auto machine = facts_->host_memory > 0 ? facts_->host_memory : INT64_MAX;
  return std::min(facts_->spec.memory.value_or(INT64_MAX), machine);
}

/// For one process; INT64_MAX where it is not known.
Bytes Shortage::capacity() const {
  if (is_on_host()) {
    const bool is_shared = host_capacity() < INT64_MAX && facts_->spec.nodes == 1;
    return std::min(host_capacity() / (is_shared ? seen_.processes : 1), seen_.ceiling > 0 ? seen_.ceiling : INT64_MAX);
  }
  const auto card = facts_->cards.empty() || facts_->cards[0].total == 0 ? INT64_MAX : facts_->cards[0].total;
  return std::min(facts_->spec.gpu_memory.value_or(INT64_MAX), failure_.number("total").value_or(card));
}

/// What a training holds whatever its batch: the model, its gradients and the optimiser's states.
Bytes Shortage::fixed_need() const {
  const auto before = seen_.step ? seen_.step->before : 0;
  return std::max({before, seen_.model, seen_.weights}) + seen_.weights + seen_.states;
}

const std::optional<Growth>& Shortage::growth() const { return is_on_host() ? seen_.growth : seen_.device_growth; }

std::optional<Phase> Shortage::phase() const {
  const auto phase = seen_.phase;
  // A program that trains with another framework may import PyTorch all the same.
  if (phase == Phase::setup && failure_.trained) return std::nullopt;
  if (!phase || phase == Phase::train || phase == Phase::eval) return phase;
  if (!is_on_host()) {
    const bool leaves_room =
        seen_.model > 0 && capacity() < INT64_MAX && fixed_need() + seen_.weights < capacity() / 10 * 6;
    return leaves_room || phase == Phase::data ? Phase::train : phase;
  }
  // The step's memory outlasts the step in glibc, and a limit that is watched is found to be passed a moment late.
  const auto step = is_models_memory() && seen_.step ? seen_.step->plain : 0;
  const auto rest = seen_.weights + seen_.states;
  const bool step_matters = step >= 2 * least_telling_step && step > (is_thrifty() ? rest : rest / 4);
  return step_matters && phase != Phase::setup && !failure_.details.contains("worker") ? Phase::train : phase;
}

bool Shortage::leaks() const {
  const auto series = growth().value_or(Growth{});
  return series.rises >= 3 && series.highest - series.first >= series.highest / 10 &&
         series.update * 10 >= seen_.updates.value_or(0) * 6;
}

std::optional<std::string> Shortage::beyond_any_step() const {
  // Main memory also seems to grow where glibc keeps what ever longer batches have freed.
  if (leaks() && (!is_on_host() || is_thrifty())) {
    const auto series = growth().value_or(Growth{});
    return strf(
        "its memory grew from {} to {} in {}, so it leaks; look for tensors that are kept from step to step, as by "
        "`total += loss`, or give the job a `checkpoint` to go on from",
        format_size(series.first), format_size(series.highest), count_of(series.update, "update"));
  }
  const bool is_counted = is_models_memory() || (!is_on_host() && seen_.device.empty());
  if (!is_counted || seen_.updates > 0 || fixed_need() <= capacity()) return std::nullopt;
  const auto room =
      is_on_host() ? strf("the job may have {}", format_size(capacity())) : "the card has " + format_size(capacity());
  const auto* more = is_on_host() ? "more memory" : "a larger card";
  if (seen_.weights == 0)
    return strf("the weights need {} and {}; quantised weights or {} would do", format_size(fixed_need()), room, more);
  return strf("the weights and optimiser need {} and {}; LoRA, 8-bit states or {} would do", format_size(fixed_need()),
              room, more);
}

std::optional<std::string> Shortage::beyond_main_memory() const {
  const auto at_set_up = seen_.phase == Phase::setup ? failure_.number("held").value_or(0) : 0;
  const auto need = std::max({seen_.model, seen_.weights, at_set_up}) + seen_.weights + seen_.states;
  if (need <= host_capacity()) return std::nullopt;
  return strf("the model needs {}, which {} of main memory cannot hold either", format_size(need),
              format_size(host_capacity()));
}

bool Shortage::has_large_batches() const {
  const auto in_flight = 1 + (2 * settings_.values.workers().value_or(0));  // Each worker keeps two ready.
  return seen_.batch_bytes * in_flight * 10 >= std::min(capacity(), std::max(seen_.memory_before * 4, 256 * mib));
}

bool Shortage::gains_by_recomputing() const {
  const auto now = phase();
  if (seen_.blocks < 2 || !is_models_memory() || (now && now != Phase::train)) return false;
  if (!seen_.step) return true;  // It is compiled.
  const auto& step = *seen_.step;
  // After a small first step, it was a later and larger one that failed.
  return step.plain < least_telling_step ? step.is_whole : step.lean < step.plain / 10 * 8;
}

bool Shortage::may_fit_recomputed() const {
  if (!seen_.step) return true;
  const auto& step = *seen_.step;
  const auto unseen = std::max(failure_.number("requested").value_or(0), step.lean / 2);
  const auto most = step.is_whole ? capacity() : std::min(capacity(), step.reached + unseen);
  // The gradients come as the activations go.
  return step.before + seen_.states + std::max(step.lean, seen_.weights) <= most;
}

std::int64_t Shortage::parts_needed(bool recomputed) const {
  const auto step = seen_.step.value_or(StepMemory{});
  if (!is_models_memory() || phase() != Phase::train || step.plain < least_telling_step) return 2;
  // The room lies between what the process held and that with the request that failed.
  auto held = step.reached + failure_.number("free").value_or(failure_.number("requested").value_or(0) / 4);
  if (is_on_host() && seen_.processes == 1 && !seen_.workers) held = std::max(held, peak_memory_);
  const bool met_ceiling = is_on_host() && seen_.ceiling > 0 && failure_.number("requested");
  const auto room = step.is_whole || met_ceiling ? capacity() : std::min(capacity(), held);
  // With an accumulation, the gradients are held throughout.
  const auto left = std::max(room - fixed_need(), (room - step.before) / 8);
  const auto need = static_cast<double>(recomputed ? step.lean : step.plain) *
                    (is_on_host() && !recomputed ? host_headroom : device_headroom);
  std::int64_t parts = 2;
  while (left > 0 && need > static_cast<double>(left) * static_cast<double>(parts)) parts *= 2;
  return parts;
}

void Shortage::add_recomputing(Settings& next) const {
  if (!next.under(Remedy::recompute)) next.in_force.push_back(Remedy::recompute);
  const auto step = seen_.step.value_or(StepMemory{});
  next.recompute_room = leaks() ? 0 : std::min(step.reached, capacity());
  add_thrift(next);
}

void Shortage::add_thrift(Settings& next) const {
  if (!is_on_host() || (!is_models_memory() && seen_.framework != "Keras")) return;
  // Without its caches of small chunks, glibc can join the gaps that tensors leave. That costs no time.
  const bool was_compact = next.variables.contains(tunables_variable);
  const auto own = value_in(facts_->environment, tunables_variable);
  next.variables[tunables_variable] =
      "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0" + (own.empty() ? "" : ":" + own);
  if (is_thrifty() || (!was_compact && !next.recompute_room)) return;
  next.variables[thrift_variable] = "65536";
  // Huge pages make fewer page faults.
  if (!facts_->environment.contains("THP_MEM_ALLOC_ENABLE")) next.variables["THP_MEM_ALLOC_ENABLE"] = "1";
}

bool asks_for_smaller_batch(const RetryFacts& facts) {
  const auto& knobs = facts.knobs;
  const bool is_named = facts.spec.knobs.contains(Setting::batch_size) || facts.spec.hook == Hook::scale ||
                        knobs.is(Setting::batch_size, Via::placeholder) || knobs.is(Setting::batch_size, Via::env);
  return is_named && !facts.sweeps_batch_size;
}

bool was_recomputing_taken_back(const RetryFacts& facts) {
  for (std::size_t index = 0; index < facts.history.size(); ++index) {
    if (backfired(facts.history, index) == Remedy::recompute) return true;
  }
  return false;
}

}  // namespace trainctl::remedies
