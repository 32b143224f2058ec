#include "job/executor_kind.hpp"

#include <algorithm>

namespace trainctl {

std::deque<ExecutorKind>& executor_kinds() {
  static std::deque<ExecutorKind> kinds{
      {.name = "local", .title = "this machine"},
      {.name = "slurm",
       .title = "Slurm",
       .has_queue = true,
       .places_gpus = true,
       .is_remote = true,
       .program = "sbatch",
       .missing_advice = "work on one of the cluster's login nodes, or load its Slurm module",
       .refusal_advice = "Check `slurm:` and `resources:` against `sinfo`, and that sbatch is on your PATH."}};
  return kinds;
}

const ExecutorKind* find_executor_kind(std::string_view name) {
  const auto found = std::ranges::find(executor_kinds(), name, &ExecutorKind::name);
  return found == executor_kinds().end() ? nullptr : &*found;
}

}  // namespace trainctl
