// Which of a job's settings trainctl can change, and where they are. Files are read through the caller.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "knobs/sites.hpp"
#include "model/job.hpp"

namespace trainctl::knobs {

struct Surroundings {
  std::shared_ptr<const config::KnobTable> table;
  Environment environment;  ///< The job's.
  FileReader read;
  std::set<std::string> refused;  ///< Keys that trainctl added, and the program did not take.
  Cells cells;                    ///< Of the job's notebook.
};

using Sites = std::map<Setting, Site>;

struct Survey {
  Knobs knobs;
  std::vector<Warning> doubts;  ///< What the job file asks for and the command does not allow.
  std::int64_t processes = 1;   ///< The most that a program asks for; 0 for one on each GPU.

  /// Where the framework keeps its checkpoints, if it can resume: absolute globs.
  std::vector<std::string> checkpoints;
  std::string checkpoint_marker;  ///< The file that a checkpoint's folder gets last.
  std::string no_resume;          ///< Why the job must not be given a checkpoint, if it has any.

  Surroundings surroundings;
  std::vector<Program> programs;
  std::optional<std::size_t> trainer;  ///< The program that the sites belong to, and that added flags go to.
  Sites sites;
  std::map<std::size_t, Sites> twins;  ///< Its other calls, which have the same values and change with it.

  [[nodiscard]] Finder finder(const Program& program) const {
    return {program, *surroundings.table, surroundings.refused};
  }
};

Survey survey(const Spec& spec, Surroundings surroundings);

/// The names of the values that the placeholders in the job's command, `env` and `parameters` stand for.
std::set<std::string> placeholders_used(const Spec& spec);

}  // namespace trainctl::knobs
