#include "supervisor/launching.hpp"

#include <algorithm>
#include <random>

#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "os/system.hpp"
#include "remedies/resumption.hpp"
#include "supervisor/slurm_request.hpp"
#include "workspace/checkpoints.hpp"
#include "workspace/code.hpp"
#include "workspace/executed_copy.hpp"
#include "workspace/hook.hpp"
#include "workspace/identity.hpp"
#include "workspace/inspection.hpp"
#include "workspace/invocation.hpp"

namespace trainctl::supervisor {
namespace {

/// A node has devices, limits and CPUs of its own.
Submitter as_on_a_node(Submitter submitter) {
  std::erase_if(submitter.environment, [](const auto& variable) { return is_device_variable(variable.first); });
  std::erase_if(submitter.traits, [](const auto& trait) { return trait.first != "umask"; });
  return submitter;
}

}  // namespace

std::string default_device_for(const Spec& spec) {
  if (!spec.on_slurm()) return os::default_device();
  return spec.gpus > 0 || spec.gpu_memory || asks_for_gpus(spec.slurm.args) ? "cuda" : "cpu";
}

std::string new_token() {
  static std::random_device random;  // Making one asks the processor what it has, which is slow in a virtual machine.
  return strf("{:08x}{:08x}", random(), random());
}

std::string folder_of(const os::Paths& paths, JobId job) { return strf("{}/{}", paths.jobs(), job); }

executors::Handle handle_of(const os::Paths& paths, JobId job, const Attempt& attempt) {
  return {strf("{}/{}-{}", folder_of(paths, job), attempt.number, attempt.token), attempt.token, attempt.boot,
          attempt.slurm.has_value()};
}

std::string log_of(const os::Paths& paths, JobId job, const Attempt& attempt) {
  return attempt::Folder{handle_of(paths, job, attempt).folder}.log();
}

Preparation prepare_attempt(const os::Paths& paths, const DaemonFacts& daemon_facts, const Job& job, const Spec& spec,
                            const Submitter& original) {
  const auto on_a_node = spec.on_slurm() ? as_on_a_node(original) : Submitter{};
  const auto& submitter = spec.on_slurm() ? on_a_node : original;
  const auto& attempt = job.attempts.back();
  const attempt::Folder folder{handle_of(paths, job.id, attempt).folder};
  workspace::withdraw_files(folder.path);  // Those of an earlier preparation of this attempt.
  auto survey = workspace::inspect(spec, submitter, paths.knobs(), remedies::refused_keys(job.attempts));
  const auto& [settings, inventory, lessons, running] = daemon_facts;
  auto cards = inventory.with_ids(attempt.settings.gpus);
  const auto machine = workspace::machine_key(cards, inventory.driver);
  const auto identity =
      lessons.empty() && attempt.number == 1 && !job.fresh ? "" : workspace::identity_of(spec, survey);
  for (const auto& lesson : lessons) {
    if (lesson.identity == identity && lesson.machine == machine) return {lesson};
  }

  const bool is_as_submitted = attempt.number == 1 && !job.learned_from;
  workspace::AttemptPlan plan{.job = job.id,
                              .attempt = attempt.number,
                              .default_device = default_device_for(spec),
                              .first = is_as_submitted ? first_settings(spec, survey.knobs) : job.first,
                              .install_hook = [&] { return workspace::install_hook(paths.hooks()); },
                              .hook_notes = folder.hook_notes(),
                              .vendor = inventory.vendor,
                              .cards = std::move(cards),
                              .job_folder = folder_of(paths, job.id),
                              .attempt_folder = folder.path,
                              .record = &job};
  plan.settings = is_as_submitted ? plan.first : attempt.settings;
  plan.settings.gpus = attempt.settings.gpus;
  if (plan.first.batch_size) workspace::complete_hook_knobs(spec, plan.first, survey.knobs);

  const auto& globs = plan.checkpoint_globs = workspace::checkpoint_globs(spec, submitter, survey, plan);
  if (!globs.empty()) {
    const auto found = workspace::find_checkpoints(writes_of(job), survey.checkpoint_marker);
    plan.checkpoint = remedies::checkpoint_to_use(job.attempts, found.complete);
  }
  plan.settings.checkpoint = plan.checkpoint ? std::optional(plan.checkpoint->path) : std::nullopt;

  if (spec.notebook) {
    plan.notebook_output = attempt.number == 1 ? workspace::claim_executed_copy(spec, submitter, job.id, folder.path)
                                               : job.output.value_or("");
  }

  auto invocation = workspace::compose(spec, submitter, survey, plan);
  workspace::stage_files(folder.path, invocation.files, running);

  const bool lost_processes = plan.settings.under(Remedy::cpu_mode) &&
                              std::ranges::any_of(survey.programs, &settings::Program::loses_processes_on_cpu);
  const bool checks_code = !job.code.empty() && std::ranges::count(job.altered, "code") == 0;
  return {.setup = {.first = std::move(plan.first),
                    .settings = std::move(plan.settings),
                    .added = std::move(invocation.added),
                    .checkpoint_globs = globs,
                    .earlier_failure = plan.checkpoint.value_or(Checkpoint{}).failure,
                    .code_changed = checks_code && workspace::fingerprint_code(spec) != job.code,
                    .lost_processes = lost_processes,
                    .identity = identity,
                    .machine = machine,
                    .notebook_output = plan.notebook_output,
                    .warnings = std::move(survey.doubts)},
          .launch = {.arguments = std::move(invocation.arguments),
                     .environment = std::move(invocation.environment),
                     .workdir = spec.workdir,
                     .traits = submitter.traits,
                     .timeout = spec.timeout ? std::optional(*spec.timeout - time_used(job.attempts)) : std::nullopt,
                     .memory = spec.memory,
                     .stop = spec.stop,
                     .log_limit = settings.log_limit,
                     .use_cgroups = settings.use_cgroups && !spec.on_slurm(),
                     .stall_timeout = spec.retry.stall_timeout,
                     .silence_limit = settings.silence_limit,
                     .checkpoints = globs,
                     .dumps_stacks = std::ranges::count(invocation.hook_tasks, "stacks") > 0,
                     .slurm = spec.on_slurm() ? std::optional(slurm_request(job, spec, survey)) : std::nullopt}};
}

}  // namespace trainctl::supervisor
