#include "remedies/remedies.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "remedies/allocator.hpp"
#include "remedies/batch.hpp"
#include "remedies/cards.hpp"

namespace trainctl::remedies {
namespace {

Proposal refuse(std::string why) { return {.text = std::move(why)}; }

Proposal memory_growth(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  if (next.memory_growth) return refuse("it was already on");
  const bool is_jax = failure.details.contains("jax");
  const std::string variable = is_jax ? "XLA_PYTHON_CLIENT_PREALLOCATE" : "TF_FORCE_GPU_ALLOW_GROWTH";
  if (failure.details.contains("old_tensorflow")) {
    if (facts.spec.hook == Hook::off)
      return refuse("this TensorFlow needs the start-up hook for it; remove `hook: false`");
  } else if (value_in(facts.environment, variable) == memory_growth_variables().at(variable)) {
    return refuse(variable + " had already turned it on");
  }
  next.memory_growth = true;
  return {next, "the framework takes GPU memory as it needs it, not all at the start"};
}

Proposal allocator(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  // JAX's share of the card is what holds it to `gpu_memory`.
  if (facts.spec.gpu_memory && failure.details.contains("jax")) return {};
  auto environment = next.variables;
  environment.insert(facts.environment.begin(), facts.environment.end());
  const auto change = tune_allocator(failure, environment);
  if (!change) return {};
  std::vector<std::string> assignments;
  for (const auto& [name, value] : change->variables) {
    next.variables[name] = value;
    assignments.push_back(strf("{}={}", name, value));
  }
  return {next, strf("{}, since {}", join(assignments, " and "), change->reason)};
}

Proposal op_fallback(const RetryFacts& facts, Settings next) {
  const std::string variable = "PYTORCH_ENABLE_MPS_FALLBACK";
  if (value_in(facts.environment, variable) == "1" || next.variables.contains(variable))
    return refuse("it was already on");
  next.variables[variable] = "1";
  return {next, "the operators that MPS lacks run on the CPU, and the rest on the GPU"};
}

Proposal precision(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto present = next.precision.value_or(Precision::fp32);
  const auto was_tried = [&](Precision wanted) {
    return std::ranges::any_of(facts.history,
                               [&](const Attempt& earlier) { return earlier.settings.precision == wanted; });
  };
  const bool half_may_do = present == Precision::bf16 && !next.cpu_mode && !facts.knobs.lacks_half &&
                           !failure.details.contains("half") && !failure.details.contains("mixed") &&
                           !was_tried(Precision::fp16);
  if (!half_may_do && was_tried(Precision::fp32)) return refuse("the job has already run in fp32");
  next.precision = half_may_do ? Precision::fp16 : Precision::fp32;
  return {next, strf("precision {} → {}", name_of(present), half_may_do ? "fp16" : "fp32")};
}

Proposal fewer_workers(Settings next) {
  const auto workers = next.workers.value_or(0);
  if (workers == 0) return refuse("the job has no workers left");
  next.workers = workers / 2;
  return {next, strf("workers {} → {}", workers, workers / 2)};
}

Proposal library_path(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto library = value_in(failure.details, "library");
  if (library.empty()) return refuse("the error names no library");
  if (!facts.library_folder) {
    return refuse(library + " is not under CUDA_HOME, the Python environment, or a usual CUDA folder");
  }
  const auto& folder = *facts.library_folder;
  const auto searched = split(value_in(facts.environment, "LD_LIBRARY_PATH"), ':');
  if (std::ranges::count(next.library_path, folder) > 0 ||
      (!library.ends_with(".dylib") && std::ranges::count(searched, folder) > 0)) {
    return refuse(folder + " was already on the loader's path");
  }
  next.library_path.push_back(folder);
  return {next, strf("{}, which has {}, is on the loader's path", folder, library)};
}

/// Whether an earlier attempt with a larger batch, and otherwise the same, failed with the very same numbers.
bool batch_plays_no_part(const RetryFacts& facts, const Diagnosis& failure, const Settings& settings) {
  return std::ranges::any_of(facts.history, [&](const Attempt& earlier) {
    return earlier.diagnosis && earlier.diagnosis->cause != Cause::gpu_busy &&
           earlier.settings.cpu_mode == settings.cpu_mode && earlier.settings.batch_size > settings.batch_size &&
           numbers_stood_still(*earlier.diagnosis, failure);
  });
}

Proposal smaller_batch(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto& spec = facts.spec;
  const auto batch = next.batch_size.value_or(1);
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
    const auto accumulation = next.grad_accum.value_or(1);
    next.batch_size = divisor;
    next.grad_accum = effective / *divisor;
    return {next, strf("batch size {} → {} and grad_accum {} → {}, so the effective batch stays {}", batch, *divisor,
                       accumulation, effective / *divisor, effective)};
  }
  if (spec.retry.keep_results) {
    return refuse(
        strf("no allowed size divides the effective batch of {}, which `retry.keep_results` keeps", effective));
  }
  next.batch_size = most;
  if (knobs.accumulates()) next.grad_accum = accumulation_at(most);
  if (knobs.splits_evenly && knobs.has(Setting::grad_accum)) next.grad_accum = effective / batch * (batch / most);
  const auto advice = knobs.absent.find(Setting::grad_accum);
  return {next, strf("batch size {} → {}, which changes the effective batch from {} to {}{}", batch, most, effective,
                     next.effective_batch(), advice == knobs.absent.end() ? "" : strf(" ({})", advice->second))};
}

Proposal cpu_mode(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto& spec = facts.spec;
  if (next.cpu_mode) return refuse("the job was already in CPU mode");
  const auto requested = failure.number("requested").value_or(0);
  const auto room = std::min(spec.memory.value_or(INT64_MAX), facts.host_memory > 0 ? facts.host_memory : INT64_MAX);
  if (spec.retry.cpu_fallback == CpuFallback::automatic && failure.cause == Cause::gpu_oom && requested > room) {
    return refuse(
        strf("a request of {} would not fit {} of main memory either; `retry.cpu_fallback: true` tries anyway",
             format_size(requested), format_size(room)));
  }

  std::string text = "the GPUs are hidden, and the job runs on the CPU";
  const auto& first = facts.first;
  if (next.batch_size != first.batch_size)
    text += strf(", at its first batch size of {}", first.batch_size.value_or(1));
  if (facts.knobs.has(Setting::precision) && next.precision != Precision::fp32) {
    next.precision = Precision::fp32;
    text += ", in fp32";
  }
  next.cpu_mode = true;
  next.memory_growth = false;
  next.batch_size = first.batch_size;
  next.grad_accum = first.grad_accum;
  next.variables.clear();
  next.least_gpu_memory.reset();
  std::erase_if(next.in_force, [](Remedy remedy) {
    return remedy != Remedy::cpu_mode && remedy != Remedy::library_path && remedy != Remedy::fewer_workers;
  });
  return {next, text};
}

Proposal retry(const RetryFacts& facts, const Diagnosis& failure, const Settings& same) {
  const auto allowed = failure.cause == Cause::crash || failure.cause == Cause::gpu_fault ? 1 : 3;
  auto done = times_tried(facts, Remedy::retry, failure.cause);
  if (failure.cause == Cause::gpu_fault) done += times_tried(facts, Remedy::other_gpu, failure.cause);
  if (done >= allowed) return refuse(strf("it failed the same way {} times", done + 1));
  const auto delay = backoff(facts, done);
  return {
      same,
      strf("the same again{}, since this can pass by itself", delay > Millis(0) ? " in " + format_duration(delay) : ""),
      delay};
}

std::optional<std::string> missing_knob(const RetryFacts& facts, Setting setting) {
  if (facts.knobs.has(setting)) return std::nullopt;
  if (const auto why = facts.knobs.absent.find(setting); why != facts.knobs.absent.end()) return why->second;
  return strf(
      "its {0} was not found in the command; name its flag or key under `knobs:`, or put {{{1}}} in the "
      "command and give the job a `{1}`",
      setting == Setting::workers ? "number of workers" : replace_all(name_of(setting), "_", " "), name_of(setting));
}

std::optional<std::string> batch_obstacle(const RetryFacts& facts) {
  if (auto why = missing_knob(facts, Setting::batch_size)) return why;
  const auto& spec = facts.spec;
  if (spec.retry.keep_results && !facts.knobs.accumulates() &&
      !(facts.history.empty() && facts.knobs.is(Setting::batch_size, Via::hook))) {
    return "it would change the effective batch, which `retry.keep_results` forbids; give the job a `grad_accum`";
  }
  if (const auto batch = facts.first.batch_size; batch && *batch / 2 < spec.min_batch_size) {
    return strf("a batch size of {} cannot be halved without going below {}", *batch, spec.min_batch_size);
  }
  return std::nullopt;
}

std::optional<std::string> precision_obstacle(const RetryFacts& facts) {
  if (facts.spec.retry.keep_results) return "it would change the precision, which `retry.keep_results` forbids";
  if (facts.first.precision == Precision::fp32) return "the job starts in fp32";
  return missing_knob(facts, Setting::precision);
}

std::optional<std::string> cpu_obstacle(const RetryFacts& facts) {
  const auto& policy = facts.spec.retry;
  if (policy.cpu_fallback == CpuFallback::never) return "`retry.cpu_fallback` is false";
  if (policy.keep_results) return "it would change the device, which `retry.keep_results` forbids";
  if (policy.cpu_fallback == CpuFallback::automatic && facts.spec.on_slurm())
    return "on Slurm it would swamp the cluster's CPUs; `retry.cpu_fallback: true` allows it";
  if (policy.cpu_fallback == CpuFallback::automatic && facts.several_gpus) {
    return "a job for several GPUs would swamp the CPU; `retry.cpu_fallback: true` allows it";
  }
  return std::nullopt;
}

}  // namespace

std::vector<Remedy> remedies_for(Cause cause) {
  switch (cause) {
    case Cause::gpu_reservation:
      return {Remedy::memory_growth, Remedy::allocator, Remedy::other_gpu, Remedy::smaller_batch, Remedy::cpu_mode};
    case Cause::gpu_oom: return {Remedy::allocator, Remedy::other_gpu, Remedy::smaller_batch, Remedy::cpu_mode};
    case Cause::gpu_busy:
      return {Remedy::other_gpu, Remedy::wait, Remedy::allocator, Remedy::smaller_batch, Remedy::cpu_mode};
    case Cause::gpu_fault: return {Remedy::other_gpu, Remedy::retry, Remedy::cpu_mode};
    case Cause::gpu_unavailable: return {Remedy::library_path, Remedy::cpu_mode};
    case Cause::gpu_unsupported: return {Remedy::op_fallback, Remedy::cpu_mode};
    case Cause::precision_unsupported: return {Remedy::precision, Remedy::cpu_mode};
    case Cause::host_oom: return {Remedy::fewer_workers, Remedy::smaller_batch};
    case Cause::shm_exhausted: return {Remedy::fewer_workers};
    case Cause::comm_failure:
    case Cause::network:
    case Cause::hang:
    case Cause::lost:
    case Cause::crash: return {Remedy::retry};
    default: return {};
  }
}

int times_tried(const RetryFacts& facts, Remedy remedy, Cause cause) {
  int done = 0;
  for (const auto& earlier : facts.history) {
    if (earlier.checkpointed) done = 0;
    if (earlier.remedy == remedy && earlier.diagnosis && earlier.diagnosis->cause == cause) ++done;
  }
  return done;
}

Millis backoff(const RetryFacts& facts, int done) {
  auto delay = facts.spec.retry.backoff;
  for (int i = 0; i < done; ++i) delay *= 5;
  return delay;
}

std::optional<std::string> obstacle(Remedy remedy, const RetryFacts& facts) {
  if (facts.spec.retry.max_attempts == 1) return "`retry.max_attempts` is 1";
  if (remedy == Remedy::precision) return precision_obstacle(facts);
  if (remedy == Remedy::fewer_workers) {
    return facts.first.workers == 0 ? "the job starts with no workers" : missing_knob(facts, Setting::workers);
  }
  const bool is_for_gpus = remedy != Remedy::smaller_batch && remedy != Remedy::retry;
  if (is_for_gpus && facts.first.cpu_mode) return "the job starts in CPU mode";
  if (remedy == Remedy::smaller_batch) return batch_obstacle(facts);
  if (remedy == Remedy::cpu_mode) return cpu_obstacle(facts);
  if (remedy == Remedy::other_gpu && facts.spec.on_slurm()) return "it is Slurm that chooses its GPUs";
  return std::nullopt;
}

Proposal propose(Remedy remedy, const RetryFacts& facts, const Attempt& failed) {
  const auto failure = failed.diagnosis.value_or(Diagnosis{});
  if (remedy == Remedy::fewer_workers && failure.cause == Cause::host_oom && !failure.details.contains("worker"))
    return {};
  if (remedy == Remedy::other_gpu && facts.spec.on_slurm()) return {};
  if (auto why = obstacle(remedy, facts)) return refuse(std::move(*why));
  Settings next = failed.settings;
  if (remedy <= Remedy::cpu_mode && !next.under(remedy)) next.in_force.push_back(remedy);
  switch (remedy) {
    case Remedy::memory_growth: return memory_growth(facts, failure, next);
    case Remedy::library_path: return library_path(facts, failure, next);
    case Remedy::allocator: return allocator(facts, failure, next);
    case Remedy::op_fallback: return op_fallback(facts, next);
    case Remedy::precision: return precision(facts, failure, next);
    case Remedy::fewer_workers: return fewer_workers(next);
    case Remedy::smaller_batch: return smaller_batch(facts, failure, next);
    case Remedy::cpu_mode: return cpu_mode(facts, failure, next);
    case Remedy::other_gpu: return other_gpu(facts, failure, next);
    case Remedy::wait: return wait_for_card(facts, next);
    case Remedy::retry: return retry(facts, failure, next);
    case Remedy::stop: break;
  }
  return {};
}

std::vector<std::string> alterations(const Settings& first, const Settings& settings) {
  std::vector<std::string> altered;
  if (settings.effective_batch() != first.effective_batch()) altered.emplace_back("effective_batch");
  if (settings.precision != first.precision) altered.emplace_back("precision");
  if (settings.cpu_mode != first.cpu_mode) altered.emplace_back("device");
  return altered;
}

}  // namespace trainctl::remedies
