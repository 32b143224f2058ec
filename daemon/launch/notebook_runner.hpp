#pragma once

#include "settings/notebook.hpp"
#include "workspace/attempt_plan.hpp"

namespace trainctl::launch {

/// Writes daemon/notebook/ and its instructions into the attempt's folder, and returns the command that runs it
/// in `environment`.
Command prepare_notebook(const Spec& spec, const settings::NotebookChanges& changes, const workspace::AttemptPlan& plan,
                         Environment& environment);

}  // namespace trainctl::launch
