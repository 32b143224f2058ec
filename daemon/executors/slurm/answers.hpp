// What Slurm's words mean for an attempt. Nothing here touches a file or a process.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executors/executor.hpp"

namespace trainctl::executors::slurm {

/// A line of squeue's answer, in `queue_format`.
struct Listed {
  std::int64_t id = 0;
  std::string state;
  std::string nodes;
  std::string reason;
  std::string script;  ///< Its path holds the attempt's token.
};

inline constexpr const char* queue_format = "%i|%T|%N|%r|%o";
std::vector<Listed> read_queue(std::string_view text);

/// From `sbatch --parsable`, whose site may print other lines around it.
std::optional<std::int64_t> read_job_id(std::string_view text);

/// Any other word, such as COMPLETING, may hide a job that still has processes.
bool is_final(std::string_view state);

/// Whether these words of a Slurm command tell of trouble that ends by itself, and not of a refusal.
bool may_pass(std::string_view errors);
/// On one line.
std::string in_brief(std::string_view errors);

/// What an attempt's folder shows.
struct Traces {
  std::optional<Time> started;
  std::string nodes;
  Silence silence = Silence::none;
  std::optional<Outcome> record;
  std::optional<std::string> output;  ///< The end of Slurm's own output file; read only once there is an end.
};

bool has_several(const std::string& nodes);

/// Whether the record is the whole story, so that Slurm's verdict need not be waited for.
bool speaks_for_itself(const Traces& traces);

/// `last` has no state for a job that Slurm has forgotten. `cut_off` stands in for a missing record.
Outcome conclude(const Traces& traces, const Listed& last, Outcome cut_off, const std::string& state_folder);

}  // namespace trainctl::executors::slurm
