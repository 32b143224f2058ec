#include "supervisor/launching.hpp"

#include <algorithm>
#include <random>

#include "attempt/folder.hpp"
#include "model/text.hpp"
#include "platform/system.hpp"
#include "recovery/resumption.hpp"
#include "workspace/checkpoints.hpp"
#include "workspace/code.hpp"
#include "workspace/hook.hpp"
#include "workspace/identity.hpp"
#include "workspace/inspection.hpp"
#include "workspace/invocation.hpp"
#include "workspace/mirror.hpp"

namespace trainctl::supervisor {

std::string new_token() {
  std::random_device random;
  return strf("{:08x}{:08x}", random(), random());
}

std::string folder_of(const platform::Paths& paths, JobId job) { return strf("{}/{}", paths.jobs(), job); }

execution::Handle handle_of(const platform::Paths& paths, JobId job, const Attempt& attempt) {
  return {strf("{}/{}-{}", folder_of(paths, job), attempt.number, attempt.token), attempt.token, attempt.boot};
}

std::string log_of(const platform::Paths& paths, JobId job, const Attempt& attempt) {
  return attempt::Folder{handle_of(paths, job, attempt).folder}.log();
}

Preparation prepare_attempt(const platform::Paths& paths, const Knowledge& knowledge, const Job& job, const Spec& spec,
                            const Submitter& submitter) {
  const auto& attempt = job.attempts.back();
  const attempt::Folder folder{handle_of(paths, job.id, attempt).folder};
  auto survey = workspace::inspect(spec, submitter, paths.knobs(), recovery::refused_keys(job.attempts));
  const auto& [settings, inventory, lessons] = knowledge;
  auto cards = inventory.with_ids(attempt.settings.gpus);
  const auto machine = workspace::machine_key(cards, inventory.driver);
  const auto identity =
      lessons.empty() && attempt.number == 1 && !job.fresh ? "" : workspace::identity_of(spec, survey);
  for (const auto& lesson : lessons) {
    if (lesson.identity == identity && lesson.machine == machine) return {lesson};
  }

  const bool is_as_submitted = attempt.number == 1 && !job.learned_from;
  workspace::Occasion occasion{.job = job.id,
                               .attempt = attempt.number,
                               .default_device = platform::default_device(),
                               .first = is_as_submitted ? first_settings(spec, survey.knobs) : job.first,
                               .mirror = folder.mirror(),
                               .hook_notes = folder.hook_notes(),
                               .vendor = inventory.vendor,
                               .cards = std::move(cards),
                               .job_folder = folder_of(paths, job.id),
                               .attempt_folder = folder.path,
                               .record = &job};
  occasion.settings = is_as_submitted ? occasion.first : attempt.settings;
  occasion.settings.gpus = attempt.settings.gpus;
  if (occasion.first.batch_size) workspace::complete_hook_knobs(spec, occasion.first, survey.knobs);

  auto globs = workspace::checkpoint_globs(spec, submitter, survey, occasion);
  if (!globs.empty()) {
    const auto found = workspace::find_checkpoints(writes_of(job), survey.checkpoint_marker);
    occasion.checkpoint = recovery::checkpoint_to_use(job.attempts, found.complete);
  }
  occasion.settings.checkpoint = occasion.checkpoint ? std::optional(occasion.checkpoint->path) : std::nullopt;

  const auto tasks = workspace::hook_tasks(spec, survey, occasion);
  if (!tasks.empty()) occasion.hook_folder = workspace::install_hook(paths.hooks());
  auto invocation = workspace::compose(spec, submitter, survey, occasion);
  workspace::build_mirror(folder.mirror(), invocation.copies);

  // What the job writes beside a copy stays there until the attempt ends.
  auto watched = globs;
  for (const auto& glob : invocation.copies.empty() ? std::vector<std::string>() : globs)
    watched.push_back(escape_glob(folder.mirror()) + glob);

  const bool lost_processes = occasion.settings.under(Remedy::cpu_mode) &&
                              std::ranges::any_of(survey.programs, &knobs::Program::loses_processes_on_cpu);
  const bool checks_code = !job.code.empty() && std::ranges::count(job.altered, "code") == 0;
  return {.setup = {.first = std::move(occasion.first),
                    .settings = std::move(occasion.settings),
                    .added = std::move(invocation.added),
                    .checkpoint_globs = globs,
                    .earlier_failure = occasion.checkpoint.value_or(Checkpoint{}).failure,
                    .code_changed = checks_code && workspace::fingerprint_code(spec) != job.code,
                    .lost_processes = lost_processes,
                    .identity = identity,
                    .machine = machine,
                    .warnings = std::move(survey.doubts)},
          .launch = {.arguments = std::move(invocation.arguments),
                     .environment = std::move(invocation.environment),
                     .workdir = spec.workdir,
                     .traits = submitter.traits,
                     .timeout = spec.timeout ? std::optional(*spec.timeout - time_used(job.attempts)) : std::nullopt,
                     .memory = spec.memory,
                     .stop = spec.stop,
                     .log_limit = settings.log_limit,
                     .use_cgroups = settings.use_cgroups,
                     .stall_timeout = spec.retry.stall_timeout,
                     .silence_limit = settings.silence_limit,
                     .checkpoints = std::move(watched),
                     .dumps_stacks = std::ranges::count(tasks, "stacks") > 0}};
}

}  // namespace trainctl::supervisor
