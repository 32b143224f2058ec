// The daemon's side of the Python start-up hook, daemon/hook/.
#pragma once

#include <string>
#include <vector>

#include "launch/invocation.hpp"

namespace trainctl::launch {

/// Writes the embedded hook under `root` if it is not there, and returns the folder for PYTHONPATH.
/// The folder is named after the content, so an upgrade never changes the hook under a running job.
std::string install_hook(const std::string& root);

/// What the hook has to do in an attempt, besides watching its files and making its change.
std::vector<std::string> hook_tasks(const Spec& spec, const settings::Survey& survey,
                                    const workspace::AttemptPlan& plan);

}  // namespace trainctl::launch
