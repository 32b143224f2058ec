// Which of the files that an attempt wrote are its result, and which are checkpoints. Each call may block on a slow
// disk.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "launch/steps.hpp"

namespace trainctl::outputs {

inline constexpr std::size_t most_places = 20;

/// By its name: it is no log, picture, table or source.
bool looks_like_checkpoint(const std::string& path);

/// Whether the file is an experiment tracker's, whose native code writes where the hook does not see it.
bool is_tracker_file(const std::string& path);

/// Whether the path is in a cache, an environment or the system's temporary folder, and the step's arguments do not
/// lead there. `workdir` has no links.
bool is_incidental(const std::string& path, const std::string& workdir, const launch::Step& step);

/// The folders and files that hold what the steps wrote, from the first training on. Those with checkpoints come first.
std::vector<std::string> places_of(const std::vector<launch::Step>& steps, const Job& job);

/// The checkpoints that the trainings among the steps wrote, with the small files that belong to those.
/// `has_trained` says that the attempt's output showed training, for a step that failed before it could tell.
std::set<std::string> checkpoints_of(const std::vector<launch::Step>& steps, const std::string& workdir,
                                     bool has_trained);

}  // namespace trainctl::outputs
