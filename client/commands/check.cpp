#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/job_input.hpp"
#include "client/terminal.hpp"
#include "client/views.hpp"
#include "os/system.hpp"
#include "remedies/remedies.hpp"
#include "settings/sweep.hpp"
#include "workspace/inspection.hpp"
#include "workspace/invocation.hpp"

namespace trainctl::client {
namespace {

struct Reach {
  Remedy remedy;
  std::string use;
  std::optional<std::string> obstacle;
};

std::vector<Reach> reach_of_remedies(const remedies::RetryFacts& facts) {
  const bool accumulates = facts.knobs.accumulates();
  std::vector<Reach> all{
      {Remedy::memory_growth, "when TensorFlow or JAX reserves the whole GPU"},
      {Remedy::allocator, "when GPU memory is fragmented, or capped low"},
      {Remedy::library_path, "when a CUDA library is installed but not found"},
      {Remedy::op_fallback, "when MPS lacks an operator"},
      {Remedy::precision, "when the device lacks bf16 or fp16"},
      {Remedy::fewer_workers, "when data-loading workers run out of memory"},
      {Remedy::smaller_batch,
       accumulates ? "when memory runs out; keeps the effective batch"
                   : "when memory runs out; with no accumulation in sight it changes the effective batch"},
      {Remedy::cpu_mode, "when the GPU faults, is missing, or is too small"},
      {Remedy::other_gpu, "when its GPU is busy, faulty or too small, and another is free"},
      {Remedy::wait, "when other processes hold its GPU"},
      {Remedy::retry, "after a crash, a hang, a network error or a reboot"}};
  for (auto& reach : all) reach.obstacle = remedies::obstacle(reach.remedy, facts);
  return all;
}

Json as_json(const remedies::RetryFacts& facts, const std::vector<std::string>& checkpoints,
             const std::vector<Warning>& doubts) {
  const auto& spec = facts.spec;
  Json result{{"name", spec.name},        {"workdir", spec.workdir},   {"command", display(spec.command)},
              {"knobs", Json::object()},  {"remedies", Json::array()}, {"skipped", Json::array()},
              {"where", Json::object()},  {"no_knob", Json::object()}, {"checkpoints", checkpoints},
              {"warnings", Json::array()}};
  if (spec.notebook) result["notebook"] = spec.notebook->path;
  for (const auto& [setting, knob] : facts.knobs.found) {
    const auto number = setting == Setting::device ? std::nullopt : parse_integer(knob.value);
    const auto value = number ? Json(*number) : Json(knob.value);
    result["knobs"][std::string(name_of(setting))] = {{"value", knob.value.empty() ? Json() : value},
                                                      {"via", name_of(knob.via)}};
    result["where"][std::string(name_of(setting))] = knob.where;
  }
  for (const auto& [setting, why] : facts.knobs.absent) result["no_knob"][std::string(name_of(setting))] = why;
  for (const auto& [remedy, use, obstacle] : reach_of_remedies(facts)) {
    if (obstacle) {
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
  if (!spec.checkpoint.enabled) return "starts from the beginning";
  return "starts from the beginning" +
         (survey.no_resume.empty() ? "; `checkpoint:` tells trainctl how to resume" : ", since " + survey.no_resume);
}

std::string as_text(const remedies::RetryFacts& facts, const std::string& resumption) {
  const auto& spec = facts.spec;
  std::vector<std::vector<std::string>> settings;
  settings.reserve(all_settings.size());
  for (const auto& [setting, knob] : facts.knobs.found) {
    settings.push_back(
        {strf("  {}", name_of(setting)), knob.value.empty() ? "?" : knob.value, "through " + knob.where});
  }
  for (const auto& [setting, why] : facts.knobs.absent) settings.push_back({strf("  {}", name_of(setting)), "-", why});
  std::vector<std::vector<std::string>> remedies;
  for (const auto& [remedy, use, obstacle] : reach_of_remedies(facts)) {
    remedies.push_back({strf("  {}", name_of(remedy)), obstacle ? "no" : "yes", obstacle.value_or(use)});
  }
  return strf("The job {} is valid.\n{}\nKnobs\n{}\nRemedies\n{}", printable(spec.name),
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
  if (options.json) {
    auto result = as_json(facts, checkpoints, doubts);
    result["jobs"] = jobs;
    print_json(result);
  } else {
    if (!whole.sweep.empty()) print_line(strf("The sweep has {}; this is the first.", count_of(jobs, "job")));
    print_raw(as_text(facts, resumption_of(spec, survey, checkpoints)));
  }
  return exit_status::done;
}

}  // namespace trainctl::client
