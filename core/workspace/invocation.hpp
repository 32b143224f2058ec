// How an attempt's settings reach the job: through its command line, its environment and its config files.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "settings/survey.hpp"
#include "workspace/outputs.hpp"
#include "workspace/watched_files.hpp"

namespace trainctl::workspace {

struct Invocation {
  std::vector<std::string> arguments;
  Environment environment;
  std::vector<WatchedFile> files;  ///< For stage_files.
  std::vector<std::string> hook_tasks;
  std::vector<std::string> added;  ///< The flags and keys that the job had not had.
};

struct AttemptPlan {
  JobId job = 0;
  int attempt = 0;
  std::string default_device;  ///< What `device: auto` means on this machine.
  Settings first;
  Settings settings;
  std::optional<Checkpoint> checkpoint;  ///< The one that `settings` names.
  std::vector<std::string> checkpoint_globs;
  std::function<std::string()> install_hook;  ///< Returns its folder. Called only where the hook has tasks.
  std::string hook_notes;
  std::string vendor;      ///< Empty where no GPU was discovered.
  std::vector<Gpu> cards;  ///< Those that `settings` names.
  std::string job_folder;  ///< trainctl's own for the job, which holds the attempts' folders.
  std::string attempt_folder;
  std::string notebook_output;
  const Job* record = nullptr;  ///< The job, with this attempt as its last. Null where nothing is to run.
};

/// For a notebook, this also writes its runner into the attempt's folder.
Invocation compose(const Spec& spec, const Submitter& submitter, const settings::Survey& survey,
                   const AttemptPlan& plan);

/// The job's `expect`, with its placeholders filled as they were for this attempt.
std::vector<Expected> expected_files(const Spec& spec, const Submitter& submitter, const AttemptPlan& plan);

/// Where this attempt writes its checkpoints, as absolute globs.
std::vector<std::string> checkpoint_globs(const Spec& spec, const Submitter& submitter, const settings::Survey& survey,
                                          const AttemptPlan& plan);

}  // namespace trainctl::workspace
