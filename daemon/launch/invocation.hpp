// How an attempt's settings reach the job: through its command line, its environment and its config files.
#pragma once

#include <string>
#include <vector>

#include "attempt/records.hpp"
#include "launch/outputs.hpp"
#include "launch/watched_files.hpp"
#include "workspace/attempt_plan.hpp"

namespace trainctl::launch {

struct Invocation {
  attempt::LaunchRecord launch;    ///< With the fields that follow from the job itself.
  std::vector<WatchedFile> files;  ///< For stage_files.
  std::vector<std::string> added;  ///< The flags and keys that trainctl added to the job's own.
  std::string change;              ///< For attempt::Folder::change; empty if the hook has none to make.
  bool changes_inside = false;     ///< A setting reaches the program only through the hook.
};

/// For a notebook, this also writes its runner into the attempt's folder.
Invocation compose(const Spec& spec, const Submitter& submitter, const settings::Survey& survey,
                   const workspace::AttemptPlan& plan);

/// The job's `expect`, with its placeholders filled as they were for this attempt.
std::vector<Expected> expected_files(const Spec& spec, const Submitter& submitter, const workspace::AttemptPlan& plan);

}  // namespace trainctl::launch
