#include "remedies/remedies.hpp"
#include "remedies/shortage.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_cpu_mode(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto& spec = facts.spec;
  if (next.cpu_mode) return refuse("the job was already in CPU mode");
  const auto requested = failure.number("requested").value_or(0);
  const auto room = std::min(spec.memory.value_or(INT64_MAX), facts.host_memory > 0 ? facts.host_memory : INT64_MAX);
  if (spec.retry.cpu_fallback == CpuFallback::automatic && failure.cause == Cause::gpu_oom && requested > room) {
    return refuse(
        strf("a request of {} would not fit {} of main memory either; `retry.cpu_fallback: true` tries anyway",
             format_size(requested), format_size(room)));
  }
  if (auto why = Shortage(facts).beyond_main_memory()) return refuse(std::move(*why));

  std::string text = "the GPUs are hidden, and the job runs on the CPU";
  const auto& first = facts.first;
  if (next.values.batch_size() != first.values.batch_size())
    text += strf(", at its first batch size of {}", first.values.batch_size().value_or(1));
  if (facts.knobs.has(Setting::precision) && next.values.precision() != Precision::fp32) {
    next.values.set(Setting::precision, Precision::fp32);
    text += ", in fp32";
  }
  next.cpu_mode = true;
  next.memory_growth = next.divides_batch = next.spares_evaluation = false;
  next.values.set(Setting::batch_size, first.values.batch_size());
  next.values.set(Setting::grad_accum, first.values.grad_accum());
  next.variables.clear();
  next.least_gpu_memory.reset();
  next.recompute_room.reset();
  std::erase_if(next.in_force, [](Remedy remedy) { return unit_of(remedy).change.value != Change::for_any_device; });
  return {next, text};
}

std::optional<std::string> cpu_obstacle(const RetryFacts& facts) {
  const auto fallback = facts.spec.retry.cpu_fallback;
  if (auto why = needs_gpu(facts)) return why;
  if (fallback == CpuFallback::never) return "`retry.cpu_fallback` is false";
  if (fallback == CpuFallback::always) return std::nullopt;
  if (facts.spec.executor->is_remote)
    return strf("on {} it would swamp the cluster's CPUs; `retry.cpu_fallback: true` allows it",
                facts.spec.executor->title);
  if (facts.several_gpus) return "a job for several GPUs would swamp the CPU; `retry.cpu_fallback: true` allows it";
  return std::nullopt;
}

}  // namespace

Unit cpu_mode_unit() {
  return {.causes = Turns{{90,
                           {Cause::gpu_reservation, Cause::gpu_oom, Cause::gpu_busy, Cause::gpu_fault,
                            Cause::gpu_unavailable, Cause::gpu_unsupported, Cause::precision_unsupported}}},
          .change = Change::for_any_device,
          .alters = "device",
          .assumes = "",
          .devices = " cuda mps cpu ",
          .purpose = "when the GPU faults, is missing, or is too small",
          .obstacle = cpu_obstacle,
          .propose = propose_cpu_mode,
          .words = "on the CPU",
          .learn = [](const Settings& last, Settings& lesson) {
            lesson.cpu_mode = true;
            lesson.values.set(Setting::precision, last.values.precision());
            return true;
          }};
}

}  // namespace trainctl::remedies
