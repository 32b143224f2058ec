// What an attempt's start-up hook is to change inside the process, and what it is to hold the attempt against.
//
// The file `change` in the attempt's folder has these attempt::Fields, any of which may be absent:
//   program, run, stage         The process that the change is for, and which of its trainings is checked.
//   SETTING, old_SETTING        The new and the first value of batch_size, grad_accum and workers.
//   SETTING_key                 Each name under which the program holds that value.
//   inside                      `framework`, or `anywhere` if the loaders and named values are to be changed too.
//   typed                       The new batch size is in the command or a config file too.
//   caps_all, evaluation, evaluation_key    Every batch is capped; the largest batch for evaluation; its names.
//   old_evaluation, evaluation_samples, training_loader    How the evaluation's loaders are told from the training's.
//   offloads                    Trainer moves its predictions off the GPU.
//   room                        Settings::recompute_room.
//   arguments, swap, insert     The number of the program's arguments, and edits to them: `PLACE OLD [NEW]` and
//                               `PLACE WORD…`, with NUL between the parts.
//   resumes                     `inside` if the hook hands the checkpoint to the framework, or else `flag`.
//   split, pieces               The effective batch is to stay; each batch becomes this many.
//   old_loader, loader, samples The first and the new batch size of the training's loader, and its epoch's samples.
//   per_update, planned_updates, base_rate, rate, schedule, count:NAME    What the first attempt held or measured.
//   forbids, lenient            The kinds of Finding that end the attempt in any case; no other does.
#pragma once

#include <string>

#include "settings/rewrite.hpp"
#include "workspace/attempt_plan.hpp"

namespace trainctl::launch {

/// The file's text; empty where there is nothing to change or to check.
std::string hook_change(const Spec& spec, const settings::Survey& survey, const workspace::AttemptPlan& plan,
                        const std::vector<settings::WordEdit>& observed_edits);

}  // namespace trainctl::launch
