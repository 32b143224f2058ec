// The parts of `top`'s screen that only show something.
#pragma once

#include <vector>

#include "client/top/snapshot.hpp"

namespace trainctl::client {

/// How many jobs are in each state, and the host's memory.
Line summary_line(const Snapshot& snapshot, std::size_t width);

/// At most `rows` lines; none on a machine without GPUs.
std::vector<Line> gpu_lines(const Json& gpus, std::size_t rows, std::size_t width);

/// A rule with the job's name and memory, then its reason, its progress and its warnings.
std::vector<Line> job_lines(const Chosen& chosen, std::size_t width);

/// The last `rows` lines of the job's log, with long lines wrapped; or a line that says why there are none.
std::vector<Line> log_lines(const Chosen& chosen, std::size_t rows, std::size_t width);

std::vector<Line> explanation_lines(const Chosen& chosen, std::size_t width);
std::vector<Line> help_lines(std::size_t width);

}  // namespace trainctl::client
