// The steps of an attempt: each run of a Python program, together with its ranks and its workers.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "launch/family.hpp"

namespace trainctl::launch {

struct Step {
  std::string program;  ///< Absolute, or a module's name.
  std::vector<std::string> arguments;
  std::string command;  ///< What a shell in the work folder would run it with. It may hold secrets.

  bool has_driver = false;   ///< A Python program of the user's started it.
  bool is_training = false;  ///< It has trained, or it holds a batch size.
  bool has_trained = false;  ///< It made updates. Where none can be counted, steps in its output stand for them.
  bool counts_updates = false;
  bool has_optimizer = false;  ///< It has an optimiser whose updates can be counted.
  bool has_ended_well = false;
  bool is_finished = false;  ///< It has trained, written an output, and exited with 0 before any stop signal.
  bool has_failed = false;   ///< It failed, and no process above it or after it made up for that.
  std::string last_output;   ///< The end of what it printed; empty if it was killed.

  std::set<std::string> written;              ///< Each file, and each folder that it gave a name by renaming.
  std::set<std::string> written_whole;        ///< Those that it did not just append to.
  std::set<std::string> written_in_training;  ///< Those of `written_whole` that came after its first update.
  std::set<std::string> made;                 ///< Folders.
  std::set<std::string> redirected;           ///< The files that the command sent its output to.

  [[nodiscard]] bool is_failed_training() const { return has_failed && is_training; }
};

/// Whether steps of training in a process's output stand for updates that could not be counted.
bool has_printed_steps(const attempt::ProcessRecord& record);

/// In the order in which they began. Paths have no links in their folders. May block on a slow disk.
std::vector<Step> steps_of(const Family& family, const std::string& workdir);

}  // namespace trainctl::launch
