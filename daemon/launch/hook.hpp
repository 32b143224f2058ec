// The daemon's side of the Python start-up hook, daemon/hook/.
#pragma once

#include <string>
#include <vector>

#include "launch/invocation.hpp"

namespace trainctl::launch {

/// Writes the embedded hook under `root` if it is not there, and returns the folder for PYTHONPATH.
/// The folder is named after the content, so an upgrade never changes the hook under a running job.
std::string install_hook(const std::string& root);

/// What the hook has to do in an attempt, besides watching its files. With nothing at all, it is not loaded.
std::vector<std::string> hook_tasks(const Spec& spec, const settings::Survey& survey,
                                    const workspace::AttemptPlan& plan);

/// Only a run shows what the hook can change. `first` has what the runs so far have shown.
void complete_hook_knobs(const Spec& spec, const Settings& first, Knobs& knobs);

/// The batch size that the hook noted in this file, and the accumulation if it can raise that.
SettingValues read_hook_notes(const std::string& path);

}  // namespace trainctl::launch
