#include "workspace/invocation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "settings/first_values.hpp"
#include "settings/gpu_need.hpp"
#include "settings/rewrite.hpp"
#include "workspace/checkpoints.hpp"
#include "workspace/devices.hpp"
#include "workspace/hook.hpp"
#include "workspace/hook_reach.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::workspace {
namespace {

std::string device_for(const Spec& spec, const Environment& environment, const AttemptPlan& plan) {
  if (plan.settings.cpu_mode) return "cpu";
  auto device = spec.device.value_or("auto");
  const bool is_out_of_sight = device.starts_with("cuda:") && parse_integer(device.substr(5)) >= std::ssize(plan.cards);
  if (device != "auto") return is_out_of_sight && !plan.cards.empty() ? "cuda:0" : device;
  if (hides_gpus(spec, plan)) return "cpu";
  if (!plan.vendor.empty()) return plan.vendor == "apple" ? "mps" : "cuda";
  const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
  const bool hidden = visible != environment.end() && (visible->second.empty() || visible->second.starts_with("-1"));
  return plan.default_device == "cuda" && hidden ? "cpu" : plan.default_device;
}

settings::Values setting_values(const Spec& spec, const Submitter& submitter, const AttemptPlan& plan) {
  const auto& settings = plan.settings;
  settings::Values values;
  if (settings.batch_size) values["batch_size"] = std::to_string(*settings.batch_size);
  if (settings.grad_accum) values["grad_accum"] = std::to_string(*settings.grad_accum);
  if (settings.workers) values["workers"] = std::to_string(*settings.workers);
  if (settings.precision) values["precision"] = name_of(*settings.precision);
  values["device"] =
      device_for(spec, spec.env.contains("CUDA_VISIBLE_DEVICES") ? spec.env : submitter.environment, plan);
  return values;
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

/// A setting that the job file does not state, and that no remedy has changed, stays as the job's own files have it.
settings::Requested requested_for(const Spec& spec, const settings::Survey& survey, const AttemptPlan& plan) {
  const auto& settings = plan.settings;
  const auto& knobs = survey.knobs;
  const bool resumes_another_batch = plan.checkpoint && plan.checkpoint->batch_size != settings.batch_size;
  const auto wanted = [&](Setting setting, auto member, bool insist) {
    const bool applies =
        knobs.has(setting) && !knobs.is(setting, Via::env) && (insist || settings.*member != plan.first.*member);
    return applies ? settings.*member : std::nullopt;
  };
  settings::Requested requested{
      .batch_size = wanted(Setting::batch_size, &Settings::batch_size, spec.batch_size || resumes_another_batch),
      .grad_accum = wanted(Setting::grad_accum, &Settings::grad_accum, spec.grad_accum.has_value()),
      .workers = wanted(Setting::workers, &Settings::workers, spec.workers.has_value()),
      .precision = wanted(Setting::precision, &Settings::precision, spec.precision.has_value()),
      .cpu_mode = settings.cpu_mode,
      .resume = plan.checkpoint.has_value(),
      .live_output = spec.retry.stall_timeout.has_value()};
  if (settings.cpu_mode || spec.device.value_or("auto") != "auto") requested.device = device_for(spec, {}, plan);
  if (!plan.cards.empty() && plan.vendor != "apple" && settings::devices_in_command(survey).empty())
    requested.cards = std::ssize(plan.cards);
  const auto location = survey.locations.find(Setting::batch_size);
  const auto in_job = location == survey.locations.end() ? std::nullopt : parse_integer(location->second.value);
  if (requested.batch_size && requested.batch_size < std::max(in_job, plan.first.batch_size))
    requested.eval_limit = requested.batch_size;
  return requested;
}

/// An empty entry in a search path means the current folder, so none may be left by joining.
std::string join_paths(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : strf("{}:{}", first, second);
}

void apply_remedies(const Settings& settings, Environment& environment) {
  for (const auto& [name, value] : settings.variables) environment[name] = value;
  if (settings.memory_growth) {
    for (const auto& [name, value] : memory_growth_variables()) environment[name] = value;
  }
  // After the user's own entries, so that no library that was found before is replaced. Each loader ignores the
  // other's variable.
  for (const auto& folder : settings.library_path) {
    for (const char* name : {"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"})
      environment[name] = join_paths(environment[name], folder);
  }
}

void instruct_hook(const std::vector<std::string>& tasks, const AttemptPlan& plan, const settings::Requested& requested,
                   const Knobs& knobs, Environment& environment) {
  environment["TRAINCTL_HOOK"] = join(tasks, ",");
  if (!knobs.is(Setting::batch_size, Via::hook)) return;
  environment["TRAINCTL_HOOK_NOTES"] = plan.hook_notes;
  if (requested.batch_size) environment["TRAINCTL_HOOK_BATCH"] = std::to_string(*requested.batch_size);
  if (requested.grad_accum && knobs.is(Setting::grad_accum, Via::hook)) {
    environment["TRAINCTL_HOOK_ACCUM"] = std::to_string(*requested.grad_accum);
  }
}

/// A config file that holds a knob is watched while it is unchanged too, to learn whether the hook could change it.
std::vector<WatchedFile> files_to_watch(const Spec& spec, const settings::Survey& survey, const AttemptPlan& plan,
                                        const std::vector<settings::ChangedFile>& changed) {
  using Kind = WatchedFile::Kind;
  std::vector<WatchedFile> files;
  files.reserve(changed.size());
  for (const auto& file : changed) files.push_back({file.copy.empty() ? Kind::config : Kind::copy, file});
  const auto* trainer = survey.trainer ? &survey.programs.at(*survey.trainer) : nullptr;
  if (auto state = plan.checkpoint ? correction_for(*plan.checkpoint, plan.settings) : std::nullopt) {
    const bool is_served = trainer != nullptr && is_likely_hooked(spec, survey, *trainer);
    files.push_back({is_served ? Kind::state : Kind::state_in_place, std::move(*state)});
  }
  if (spec.hook == Hook::off) return files;

  for (const auto& glob : plan.checkpoint_globs) files.push_back({Kind::glob, {glob}});
  const auto is_in_file = [&](Setting setting) { return survey.knobs.is(setting, Via::config); };
  if (trainer == nullptr || (trainer->totals.empty() && std::ranges::none_of(all_settings, is_in_file))) return files;
  for (const auto& document : trainer->documents) {
    if (std::ranges::count(changed, document.file.path, &settings::ChangedFile::path) == 0)
      files.push_back({Kind::config, {document.file.path, document.file.text}});
  }
  return files;
}

/// A job that was submitted by another job must not see that one's settings.
Environment without_our_variables(Environment environment) {
  for (const char* name :
       {"batch_size", "grad_accum", "workers", "precision", "device", "checkpoint", "hook", "hook_notes", "hook_batch",
        "hook_accum", "hook_cards", "hook_files", "gpu_memory", "gpu_fraction"}) {
    environment.erase(settings::variable_for(name));
  }
  return environment;
}

/// macOS strips DYLD_* on starting a system program such as /bin/bash, so the script sets them again from copies.
std::string restore_loader_variables(Environment& environment) {
  std::string script;
  for (const char* name :
       {"DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH", "DYLD_INSERT_LIBRARIES"}) {
    if (!environment.contains(name)) continue;
    environment[strf("TRAINCTL_{}", name)] = environment[name];
    script += strf("export {0}=\"$TRAINCTL_{0}\"; unset TRAINCTL_{0}; ", name);
  }
  return script;
}

std::vector<std::string> arguments_for(Command command, Environment& environment) {
  if (!command.shell) return std::move(command.words);
  // Without --norc, Debian's bash reads ~/.bashrc when the environment comes from an ssh session.
  return {os::exists("/bin/bash") ? "/bin/bash" : "bash",
          "--norc",
          "-e",
          "-o",
          "pipefail",
          "-c",
          "--",
          restore_loader_variables(environment) + command.words.at(0),
          "bash"};
}

/// Without `.`, `..` and links before its first wildcard, so that two jobs' globs can be compared.
std::string in_plain_form(const std::string& glob) {
  const auto slash = glob.rfind('/', glob.find_first_of("*?[\\"));
  const auto folder = os::resolve_path(glob.substr(0, slash + 1));
  return escape_glob(folder.ends_with('/') ? folder.substr(0, folder.size() - 1) : folder) +
         replace_all(glob.substr(slash), "/./", "/");
}

}  // namespace

Invocation compose(const Spec& spec, const Submitter& submitter, const settings::Survey& survey,
                   const AttemptPlan& plan) {
  const auto& settings = plan.settings;
  const auto values = values_for(spec, submitter, plan);

  auto environment = without_our_variables(submitter.environment);
  environment.try_emplace("PYTHONUNBUFFERED", "1");
  for (const auto& [name, value] : spec.env) environment[name] = settings::fill_text(value, values, name + ":");
  const auto used = settings::placeholders_used(spec);
  for (const auto& [name, value] : values) {
    const bool is_unset =
        (name == "device" && !spec.device && !settings.cpu_mode) || (name == "checkpoint" && value.empty());
    if ((!is_unset || used.contains(name)) && !name.starts_with(settings::first_value_of("")))
      environment[settings::variable_for(name)] = value;
  }
  apply_remedies(settings, environment);
  set_device_variables(spec, survey, plan, environment);

  const auto requested = requested_for(spec, survey, plan);
  auto [filled, changed, added, notebook] = settings::rewrite(
      spec, survey, requested, values, [&](const settings::Program& program, const settings::Document& document) {
        return place_for_copy(spec, survey, plan, program, document);
      });
  auto files = files_to_watch(spec, survey, plan, changed);
  for (const char* name : device_variables) {
    if (hides_gpus(spec, plan)) filled.command = settings::without_value_for(name, std::move(filled.command));
  }
  auto tasks = hook_tasks(spec, survey, plan);
  if (std::ranges::any_of(files, &WatchedFile::needs_hook)) {
    tasks.emplace_back("files");
    environment["TRAINCTL_HOOK_FILES"] = watched_folder(plan.attempt_folder);
  }
  if (!tasks.empty()) {
    const auto folder = plan.install_hook();
    environment["PYTHONPATH"] = join_paths(folder, environment["PYTHONPATH"]);
    settings::lead_search_path("PYTHONPATH", folder, filled);
    instruct_hook(tasks, plan, requested, survey.knobs, environment);
  }
  for (auto& [name, value] : filled.variables) environment[name] = std::move(value);
  if (spec.notebook) filled.command = prepare_notebook(spec, notebook, plan, environment);
  auto arguments = arguments_for(std::move(filled.command), environment);
  return {std::move(arguments), std::move(environment), std::move(files), std::move(tasks), std::move(added)};
}

std::vector<Expected> expected_files(const Spec& spec, const Submitter& submitter, const AttemptPlan& plan) {
  const auto values = values_for(spec, submitter, plan);
  std::vector<Expected> paths;
  paths.reserve(spec.expect.size());
  // A program that names its output after its own settings writes under the attempt's values.
  auto own_values = values;
  std::erase_if(own_values, [](const auto& value) { return value.first.starts_with(settings::first_value_of("")); });
  for (const auto& path : spec.expect)
    paths.push_back({settings::fill_path(path, values), settings::fill_path(path, own_values)});
  return paths;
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
