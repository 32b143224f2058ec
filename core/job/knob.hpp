#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "job/setting.hpp"

namespace trainctl {

enum class Via : std::uint8_t { placeholder, flag, config, hook, env, parameter };
template <>
inline constexpr auto names<Via> = spelled("placeholder", "flag", "config", "hook", "env", "parameter");

/// A way to change one setting of one job.
struct Knob {
  std::string value;  ///< As the job starts. Empty where only a run can tell.
  Via via = Via::env;
  std::string where;  ///< For people: "--batch-size", "data.batch_size in conf.yaml".
};

struct Knobs {
  std::map<Setting, Knob> found;
  /// Why a setting has no knob, and how to give it one, where there is more to say than that none was found.
  std::map<Setting, std::string> absent;
  /// The settings without a knob that the observer will look for, once the job runs.
  std::set<Setting> at_run_time;
  /// The user wrote the accumulation into the command or the job file, and so vouches for it.
  bool is_accumulation_asked_for = false;
  /// A part of the training whose batch size changes with the rest, and that has no accumulation.
  std::string without_accumulation;
  /// The framework needs the new accumulation to be a multiple of the old.
  bool splits_evenly = false;
  /// The precision is a switch for bf16 alone, beside which none for fp16 can be added.
  bool lacks_half = false;
  /// The framework sets the accumulation itself, so as to come near this effective batch.
  std::optional<std::int64_t> nominal_batch;
  /// The largest batch size that the program was seen to hold by name for its evaluation.
  std::optional<std::int64_t> eval_batch_size;
  bool may_be_observed = false;  ///< The job has the hook, and a program that may be Python.

  [[nodiscard]] bool has(Setting setting) const { return found.contains(setting); }
  [[nodiscard]] bool is(Setting setting, Via via) const { return has(setting) && found.at(setting).via == via; }
  [[nodiscard]] bool accumulates() const { return has(Setting::grad_accum) || nominal_batch; }
};

}  // namespace trainctl
