#include "supervisor/launching.hpp"

#include <algorithm>
#include <random>

#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "launch/checkpoints.hpp"
#include "launch/executed_copy.hpp"
#include "launch/hook.hpp"
#include "launch/identity.hpp"
#include "launch/invocation.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "remedies/resumption.hpp"
#include "settings/gpu_need.hpp"
#include "workspace/code.hpp"
#include "workspace/inspection.hpp"

namespace trainctl::supervisor {
namespace {

/// A node has devices, limits and CPUs of its own.
Submitter as_on_a_node(Submitter submitter) {
  std::erase_if(submitter.environment, [](const auto& variable) { return is_device_variable(variable.first); });
  std::erase_if(submitter.traits, [](const auto& trait) { return trait.first != "umask"; });
  return submitter;
}

std::vector<std::string> faulty_nodes_of(const Job& job) {
  std::vector<std::string> nodes;
  for (const auto& attempt : job.attempts) {
    if (attempt.queue_entry && !attempt.queue_entry->faulty_nodes.empty())
      nodes.push_back(attempt.queue_entry->faulty_nodes);
  }
  return nodes;
}

}  // namespace

std::string new_token() {
  std::random_device random;
  return strf("{:08x}{:08x}", random(), random());
}

std::string folder_of(const os::Paths& paths, JobId job) { return strf("{}/{}", paths.jobs(), job); }

executors::Handle handle_of(const os::Paths& paths, JobId job, const Attempt& attempt) {
  return {strf("{}/{}-{}", folder_of(paths, job), attempt.number, attempt.token), attempt.token, attempt.boot};
}

std::string log_of(const os::Paths& paths, JobId job, const Attempt& attempt) {
  return attempt::Folder{handle_of(paths, job, attempt).folder}.log();
}

Preparation prepare_attempt(const os::Paths& paths, const DaemonFacts& daemon_facts, const Job& job, const Spec& spec,
                            const Submitter& original) {
  const auto submitter = spec.executor->is_remote ? as_on_a_node(original) : original;
  const auto& attempt = job.attempts.back();
  const attempt::Folder folder{handle_of(paths, job.id, attempt).folder};
  launch::withdraw_files(folder.path);  // Those of an earlier preparation of this attempt.
  auto survey =
      workspace::inspect(spec, submitter, paths.knobs(), remedies::refused_keys(job.attempts), job.first.baseline);
  const auto& [settings, inventory, default_device, lessons, running] = daemon_facts;
  auto cards = inventory.with_ids(attempt.settings.gpus);
  const auto machine = launch::machine_key(cards, inventory.driver);
  // Of the job's text alone, as the next job like it will have it before it has run.
  std::string identity;
  if (!lessons.empty() || attempt.number > 1 || job.fresh) {
    identity = job.first.baseline ? launch::identity_of(spec, workspace::inspect(spec, submitter, paths.knobs()))
                                  : launch::identity_of(spec, survey);
  }
  for (const auto& lesson : lessons) {
    if (lesson.identity == identity && lesson.machine == machine) return {lesson};
  }

  const bool is_as_submitted = attempt.number == 1 && !job.learned_from;
  workspace::AttemptPlan plan{.job = job.id,
                              .attempt = attempt.number,
                              .default_device = default_device,
                              .first = is_as_submitted ? first_settings(spec, survey.knobs) : job.first,
                              .hook_root = paths.hooks(),
                              .vendor = inventory.vendor,
                              .cards = std::move(cards),
                              .job_folder = folder_of(paths, job.id),
                              .attempt_folder = folder.path,
                              .record = &job};
  plan.first.baseline = job.first.baseline;
  plan.settings = is_as_submitted ? for_attempt(plan.first) : attempt.settings;
  plan.settings.gpus = attempt.settings.gpus;

  const auto& globs = plan.checkpoint_globs = workspace::checkpoint_globs(spec, submitter, survey, plan);
  if (!globs.empty()) {
    const auto found = launch::find_checkpoints(writes_of(job), survey.checkpoint_marker);
    plan.checkpoint = remedies::checkpoint_to_use(job.attempts, found.complete);
  }
  plan.settings.checkpoint = plan.checkpoint ? std::optional(plan.checkpoint->path) : std::nullopt;

  if (spec.notebook) {
    plan.notebook_output = attempt.number == 1 ? launch::claim_executed_copy(spec, submitter, job.id, folder.path)
                                               : job.output.value_or("");
  }

  auto invocation = launch::compose(spec, submitter, survey, plan);
  launch::stage_files(folder.path, invocation.files, running);
  if (!invocation.change.empty()) {
    os::make_folders(folder.path);
    os::replace_file(folder.change(), invocation.change);
  }

  executors::Launch launch{std::move(invocation.launch), spec, attempt.settings.cpu_mode,
                           spec.nodes > 1 && settings::spreads_itself(survey)};
  launch.record.token = attempt.token;
  launch.record.log_limit = settings.log_limit;
  launch.record.use_cgroups = settings.use_cgroups && !spec.executor->is_remote;
  launch.record.silence_ms = settings.silence_limit.count();
  if (spec.timeout) launch.record.timeout_ms = (*spec.timeout - time_used(job.attempts)).count();
  launch.faulty_nodes = faulty_nodes_of(job);
  const bool lost_processes = plan.settings.under(Remedy::cpu_mode) &&
                              std::ranges::any_of(survey.programs, &settings::Program::loses_processes_on_cpu);
  const bool was_split = is_split(plan.first, plan.settings);
  const bool checks_code = !job.code.empty() && std::ranges::count(job.altered, "code") == 0;
  return {.setup = {.first = std::move(plan.first),
                    .settings = std::move(plan.settings),
                    .added = std::move(invocation.added),
                    .checkpoint_globs = globs,
                    .earlier_failure = plan.checkpoint.value_or(Checkpoint{}).failure,
                    .code_changed = checks_code && workspace::fingerprint_code(spec, submitter.environment) != job.code,
                    .lost_processes = lost_processes,
                    .changes_inside = invocation.changes_inside,
                    .without_accumulation = was_split ? survey.knobs.without_accumulation : "",
                    .identity = identity,
                    .machine = machine,
                    .notebook_output = plan.notebook_output,
                    .warnings = std::move(survey.doubts)},
          .launch = std::move(launch)};
}

}  // namespace trainctl::supervisor
