#include "job/job.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace trainctl {

bool Settings::under(Remedy remedy) const { return std::ranges::count(in_force, remedy) > 0; }

Settings first_settings(const Spec& spec, const Knobs& knobs) {
  // What the hook will meet is a guess until it has.
  const auto at_knob = [&](Setting setting) {
    return knobs.has(setting) && !knobs.is(setting, Via::hook) ? knobs.found.at(setting).value : "";
  };
  const auto number = [&](std::optional<std::int64_t> stated, Setting setting) {
    return stated ? stated : parse_integer(at_knob(setting));
  };
  Settings settings{.cpu_mode = spec.device == "cpu",
                    .batch_size = number(spec.batch_size, Setting::batch_size),
                    .grad_accum = number(spec.grad_accum, Setting::grad_accum),
                    .workers = number(spec.workers, Setting::workers),
                    .precision = spec.precision ? spec.precision : named<Precision>(at_knob(Setting::precision))};
  if (knobs.nominal_batch && settings.batch_size) {
    settings.grad_accum = automatic_accumulation(*knobs.nominal_batch, *settings.batch_size);
  }
  return settings;
}

void fill_in(Settings& settings, const Settings& seen) {
  if (!settings.batch_size) settings.batch_size = seen.batch_size;
  if (!settings.grad_accum) settings.grad_accum = seen.grad_accum;
  if (!settings.workers) settings.workers = seen.workers;
  if (!settings.precision) settings.precision = seen.precision;
}

std::vector<Writes> writes_of(const Job& job) {
  auto writes = job.inherited;
  for (const auto& attempt : job.attempts) {
    if (attempt.writes.to > 0) writes.push_back(attempt.writes);
  }
  return writes;
}

std::int64_t automatic_accumulation(std::int64_t nominal, std::int64_t batch_size) {
  return std::max<std::int64_t>(std::llrint(static_cast<double>(nominal) / static_cast<double>(batch_size)), 1);
}

Environment memory_growth_variables() {
  return {{"TF_FORCE_GPU_ALLOW_GROWTH", "true"}, {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"}};
}

Millis time_used(const std::vector<Attempt>& attempts) {
  Millis total{0};
  for (const auto& attempt : attempts) {
    if (attempt.exit) total += attempt.exit->duration;
  }
  return total;
}

}  // namespace trainctl
