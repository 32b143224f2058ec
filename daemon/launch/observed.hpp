// What the observer's records say of an attempt. Each call may block on a slow disk.
//
// The folder `observed/` in the attempt's folder has:
//   HOST-PID.record  one for each Python process, unless it exited with 0 and had nothing to note. It has the lines of
//                    attempt::Fields, without their end. A later line replaces an earlier one with the same key, and
//                    a list has NUL between its items. The line `now=PHASE UPDATES SAMPLES RATE EVALUATED` is rewritten
//                    in place. `wrote`, `saved`, `reread` and `finished_run` have a line for each item.
//   PROGRAM.runs     a byte for each time that the program was started
//   stdout, stderr   links to the files that the latest process with a redirection writes to
#pragma once

#include <optional>
#include <string>

#include "job/job.hpp"
#include "launch/family.hpp"
#include "launch/watched_files.hpp"

namespace trainctl::launch {

/// A process that failed, and that nothing above it or after it made up for.
struct ObservedFailure {
  std::string program;
  bool is_training = false;
  bool has_begun = false;     ///< It had a loader, an optimiser or steps, and not only a batch size.
  std::optional<int> status;  ///< Empty if it was killed.
  std::string exception;      ///< With its traceback.
  std::string redirected;     ///< The end of what it wrote to files in place of the attempt's log.
  std::string pid;
  bool is_helper = false;  ///< It only has a batch size, and another program that has one has finished.
};

struct Observed {
  std::optional<Observation> process;  ///< The one that failed, or else the one that trained.
  std::optional<ObservedFailure> failure;
  std::string survived;  ///< In words, the exception of a training that the command went on from.
  Saves saves;
  std::vector<std::string> rereads;  ///< The files of earlier attempts that were read before the first update.
};

/// The observation lacks its batch size and its accumulation: see settings::settle_values.
Observed read_observed(const Family& family, const std::string& workdir, bool has_succeeded);

/// The end of the file that the attempt's output last went to, in place of its log.
std::string last_redirected_output(const std::string& attempt_folder);

}  // namespace trainctl::launch
