// Which of a job's settings trainctl can change, and where they are. Files are read through the caller.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "settings/locations.hpp"

namespace trainctl::settings {

struct SurveyInputs {
  std::shared_ptr<const KnobTable> table;
  Environment environment;  ///< The job's.
  FileReader read;
  std::set<std::string> refused;  ///< Keys that trainctl added, and the program did not take.
  Cells cells;                    ///< Of the job's notebook.
};

using Locations = std::map<Setting, Location>;

struct Survey {
  Knobs knobs;
  std::vector<Warning> doubts;  ///< What the job file asks for and the command does not allow.
  std::int64_t processes = 1;   ///< The most that a program asks for; 0 for one on each GPU.

  /// Where the framework keeps its checkpoints, if it can resume: absolute globs.
  std::vector<std::string> checkpoints;
  std::string checkpoint_marker;  ///< The file that a checkpoint's folder gets last.
  std::string no_resume;          ///< Why the job must not be given a checkpoint, if there is a reason.

  SurveyInputs inputs;
  std::vector<Program> programs;
  std::optional<std::size_t> trainer;  ///< The program that `locations` belong to, and that added flags go to.
  Locations locations;
  std::map<std::size_t, Locations>
      twins;  ///< The trainer's other calls, which have the same values and change with it.

  [[nodiscard]] Finder finder(const Program& program) const { return {program, *inputs.table, inputs.refused}; }
};

Survey survey(const Spec& spec, SurveyInputs inputs);

/// The names of the values that the placeholders in the job's command, `env` and `parameters` stand for.
std::set<std::string> placeholders_used(const Spec& spec);

}  // namespace trainctl::settings
