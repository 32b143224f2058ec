// What the rest of trainctl may know of an executor. The executors themselves are in daemon/executors/.
#pragma once

#include <deque>
#include <string>
#include <string_view>

namespace trainctl {

struct ExecutorKind {
  std::string name;   ///< The value of a job's `executor`.
  std::string title;  ///< For people.
  /// Attempts wait in its own queue, so trainctl hands them over at once. An attempt's JSON has a field of its name.
  bool has_queue = false;
  /// It chooses an attempt's GPUs, and trainctl does not.
  bool places_gpus = false;
  /// Attempts run on a cluster's nodes, so this machine's memory, devices and limits say nothing about them.
  bool is_remote = false;
  std::string program;         ///< What must be on the PATH to use it, if anything.
  std::string missing_advice;  ///< What to do when that program is missing.
  std::string refusal_advice;  ///< What to do when it refuses a job.
};

/// The first is the default. A job keeps a pointer to its kind, so a test that adds one must not remove it.
std::deque<ExecutorKind>& executor_kinds();

/// Null if there is none of that name.
const ExecutorKind* find_executor_kind(std::string_view name);

}  // namespace trainctl
