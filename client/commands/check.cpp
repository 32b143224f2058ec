#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/job_input.hpp"
#include "client/line.hpp"
#include "client/terminal.hpp"
#include "jobfile/job_schema.hpp"
#include "os/system.hpp"
#include "remedies/remedies.hpp"
#include "remedies/shortage.hpp"
#include "settings/sweep.hpp"
#include "workspace/attempt_plan.hpp"
#include "workspace/inspection.hpp"

namespace trainctl::client {
namespace {

constexpr const char* by_the_observer = "will be looked for inside the program, when it runs";

/// What trainctl can do if the job runs out of memory.
std::string verdict_on(const remedies::RetryFacts& facts) {
  const auto& knobs = facts.knobs;
  const auto* rescue = "its batch is made smaller, which changes the result";
  if (remedies::obstacle(Remedy::smaller_batch, facts)) {
    rescue = "its batch cannot be made smaller";
  } else if (knobs.at_run_time.contains(Setting::batch_size) || !facts.first.values.batch_size()) {
    rescue = "its batch size is looked for inside the program";
  } else if (knobs.accumulates() && facts.first.values.batch_size() <= knobs.nominal_batch.value_or(INT64_MAX)) {
    rescue = "its batch is split, and the effective batch kept";
  } else if (knobs.at_run_time.contains(Setting::grad_accum)) {
    rescue = "its batch is made smaller, and split if the program can accumulate";
  }
  const bool recomputes = !remedies::obstacle(Remedy::recompute, facts) && !remedies::asks_for_smaller_batch(facts);
  return strf("The job {} is valid: if memory runs out, {}{}.", facts.spec.name,
              recomputes ? "a PyTorch model's activations are recomputed; failing that, " : "", rescue);
}

/// A remedy that is barred is shown only if the user may have counted on it.
bool can_matter(Remedy remedy, const remedies::RetryFacts& facts, const std::string& device) {
  const auto devices = remedies::unit_of(remedy).devices.value;
  const bool is_major = remedy == Remedy::smaller_batch || (remedy == Remedy::cpu_mode && !facts.first.cpu_mode);
  return is_listed(device, devices) && (is_major || !remedies::obstacle(remedy, facts));
}

Json as_json(const remedies::RetryFacts& facts, const std::vector<std::string>& checkpoints,
             const std::vector<Warning>& doubts) {
  const auto& spec = facts.spec;
  Json result{{"name", spec.name},         {"workdir", spec.workdir},      {"command", display(spec.command)},
              {"knobs", Json::object()},   {"remedies", Json::array()},    {"skipped", Json::array()},
              {"where", Json::object()},   {"no_knob", Json::object()},    {"checkpoints", checkpoints},
              {"warnings", Json::array()}, {"verdict", verdict_on(facts)}, {"at_run_time", Json::array()}};
  for (const Setting setting : facts.knobs.at_run_time) result["at_run_time"].push_back(name_of(setting));
  if (spec.notebook) result["notebook"] = spec.notebook->path;
  for (const auto& [setting, knob] : facts.knobs.found) {
    const auto value = jobfile::value_as_json(setting, knob.value);
    result["knobs"][std::string(name_of(setting))] = {{"value", knob.value.empty() ? Json() : value},
                                                      {"via", name_of(knob.via)}};
    result["where"][std::string(name_of(setting))] = knob.where;
  }
  for (const auto& [setting, why] : facts.knobs.absent) result["no_knob"][std::string(name_of(setting))] = why;
  for (const Remedy remedy : remedies::all_remedies()) {
    if (const auto obstacle = remedies::obstacle(remedy, facts)) {
      result["skipped"].push_back({{"remedy", name_of(remedy)}, {"why", *obstacle}});
    } else {
      result["remedies"].push_back(name_of(remedy));
    }
  }
  for (const auto& doubt : doubts) result["warnings"].push_back({{"code", doubt.code}, {"text", doubt.text}});
  return result;
}

std::string resumption_of(const Spec& spec, const settings::Survey& survey,
                          const std::vector<std::string>& checkpoints) {
  if (!checkpoints.empty()) return "resumes from its newest checkpoint in " + join(checkpoints, " or ");
  if (!spec.checkpoint.enabled) return "is given no checkpoint";
  if (!survey.no_resume.empty()) return "is given no checkpoint, since " + survey.no_resume;
  return spec.hook == Hook::off ? "is given no checkpoint; `checkpoint:` tells trainctl how to resume"
                                : "resumes if the run shows Trainer or Lightning; for others, see `checkpoint:`";
}

std::string as_text(const remedies::RetryFacts& facts, const std::string& resumption, const std::string& device) {
  const auto& spec = facts.spec;
  std::vector<std::vector<std::string>> settings;
  settings.reserve(all_settings.size());
  for (const auto& [setting, knob] : facts.knobs.found) {
    settings.push_back(
        {strf("  {}", name_of(setting)), knob.value.empty() ? "?" : knob.value, "through " + knob.where});
  }
  for (const Setting setting : facts.knobs.at_run_time) {
    const auto why = facts.knobs.absent.find(setting);
    const bool is_unclear = why != facts.knobs.absent.end() && contains(why->second, "unclear");
    settings.push_back({strf("  {}", name_of(setting)), "?",
                        is_unclear ? strf("{}, since {}", by_the_observer, why->second) : by_the_observer});
  }
  for (const auto& [setting, why] : facts.knobs.absent) {
    if (!facts.knobs.at_run_time.contains(setting)) settings.push_back({strf("  {}", name_of(setting)), "-", why});
  }
  std::vector<std::vector<std::string>> remedies;
  for (const Remedy remedy : remedies::all_remedies()) {
    if (!can_matter(remedy, facts, device)) continue;
    const auto obstacle = remedies::obstacle(remedy, facts);
    remedies.push_back({strf("  {}", name_of(remedy)), obstacle ? "no" : "yes",
                        obstacle.value_or(remedies::unit_of(remedy).purpose(facts))});
  }
  return strf("{}\nKnobs\n{}\nRemedies\n{}",
              table({{"  command", display(spec.command)}, {"  workdir", spec.workdir}, {"  a retry", resumption}}),
              settings.empty() ? "  none\n" : table(settings), table(remedies));
}

}  // namespace

int check(const Options& options) {
  const auto paths = os::Paths::locate();
  const auto whole = load_spec(options, paths);
  const auto spec = settings::first_member_of(whole);
  const auto jobs = std::ssize(settings::combinations(whole));
  const auto submitter = capture_submitter(spec);
  const auto survey = workspace::inspect(spec, submitter, paths.knobs());
  const auto first = first_settings(spec, survey.knobs);
  const remedies::RetryFacts facts{.spec = spec,
                                   .knobs = survey.knobs,
                                   .first = first,
                                   .several_gpus = spec.gpus.value_or(survey.processes) > 1 || survey.processes == 0};
  const auto checkpoints =
      workspace::checkpoint_globs(spec, submitter, survey, {0, 1, os::default_device(), first, first});
  auto doubts = doubts_about(spec, submitter, paths);
  doubts.insert(doubts.end(), survey.doubts.begin(), survey.doubts.end());
  for (const auto& doubt : doubts) remark("warning: " + doubt.text);
  auto result = as_json(facts, checkpoints, doubts);
  result["jobs"] = jobs;
  const auto sweep = whole.sweep.empty() ? "" : strf("The sweep has {}; this is the first.\n", count_of(jobs, "job"));
  const bool asks_for_gpus = spec.executor->is_remote || spec.gpus > 0 || spec.gpu_memory;
  const auto usual = asks_for_gpus && os::default_device() == "cpu" ? "cuda" : os::default_device();
  const auto device = first.cpu_mode || spec.gpus == 0 ? "cpu" : usual;
  print_result(options.json, result,
               strf("{}\n{}{}", printable(verdict_on(facts)), sweep,
                    as_text(facts, resumption_of(spec, survey, checkpoints), device)));
  return exit_status::done;
}

}  // namespace trainctl::client
