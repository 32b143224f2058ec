#include "workspace/attempt_plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/paths.hpp"
#include "settings/first_values.hpp"

namespace trainctl::workspace {
namespace {

settings::Values setting_values(const Spec& spec, const Submitter& submitter, const AttemptPlan& plan) {
  settings::Values values;
  for (const auto& [setting, text] : plan.settings.values) values[std::string(name_of(setting))] = text;
  values["device"] =
      device_for(spec, spec.env.contains("CUDA_VISIBLE_DEVICES") ? spec.env : submitter.environment, plan);
  return values;
}

/// The glob without `.`, `..` and links before its first wildcard, so that two jobs' globs can be compared.
std::string in_plain_form(const std::string& glob) {
  const auto slash = glob.rfind('/', glob.find_first_of("*?[\\"));
  const auto folder = os::resolve_path(glob.substr(0, slash + 1));
  return escape_glob(folder.ends_with('/') ? folder.substr(0, folder.size() - 1) : folder) +
         replace_all(glob.substr(slash), "/./", "/");
}

}  // namespace

bool hides_gpus(const Spec& spec, const AttemptPlan& plan) {
  return plan.settings.cpu_mode || spec.gpus == 0 || (!plan.vendor.empty() && plan.settings.gpus.empty());
}

std::string device_for(const Spec& spec, const Environment& environment, const AttemptPlan& plan) {
  if (plan.settings.cpu_mode) return "cpu";
  auto device = spec.values.device().value_or("auto");
  const bool is_out_of_sight = device.starts_with("cuda:") && parse_integer(device.substr(5)) >= std::ssize(plan.cards);
  if (device != "auto") return is_out_of_sight && !plan.cards.empty() ? "cuda:0" : device;
  if (hides_gpus(spec, plan)) return "cpu";
  if (!plan.vendor.empty()) return plan.vendor == "apple" ? "mps" : "cuda";
  const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
  const bool hidden = visible != environment.end() && (visible->second.empty() || visible->second.starts_with("-1"));
  return plan.default_device == "cuda" && hidden ? "cpu" : plan.default_device;
}

settings::Values values_for(const Spec& spec, const Submitter& submitter, const AttemptPlan& plan) {
  auto values = setting_values(spec, submitter, plan);
  values.insert({{"job_id", std::to_string(plan.job)},
                 {"attempt", std::to_string(plan.attempt)},
                 {"name", spec.name},
                 {"checkpoint", plan.settings.checkpoint.value_or("")}});
  auto first = plan;
  first.settings = plan.first;
  // CPU mode takes the cards away that the first attempt had.
  first.settings.gpus = plan.settings.cpu_mode && spec.gpus != 0 ? std::vector<std::string>(1) : plan.settings.gpus;
  for (const auto& [name, value] : setting_values(spec, submitter, first))
    values[settings::first_value_of(name)] = value;
  return values;
}

std::vector<std::string> checkpoint_globs(const Spec& spec, const Submitter& submitter, const settings::Survey& survey,
                                          const AttemptPlan& plan) {
  if (!spec.checkpoint.enabled || !survey.no_resume.empty()) return {};
  auto globs = spec.checkpoint.globs.empty() ? survey.checkpoints : std::vector<std::string>();
  auto values = spec.checkpoint.globs.empty() ? settings::Values() : values_for(spec, submitter, plan);
  for (auto& [name, value] : values) value = escape_glob(value);
  for (const auto& written : spec.checkpoint.globs) {
    auto glob = settings::fill_path(written, values);
    if (glob.starts_with("~/")) glob.replace(0, 1, escape_glob(value_in(submitter.environment, "HOME")));
    globs.push_back(path_from(escape_glob(spec.workdir), glob));
  }
  std::ranges::transform(globs, globs.begin(), in_plain_form);
  return globs;
}

}  // namespace trainctl::workspace
