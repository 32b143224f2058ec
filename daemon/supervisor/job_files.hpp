// What is done about the user's files before and after an attempt. Each call may block on a slow disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/steps.hpp"
#include "os/paths.hpp"
#include "outputs/kept.hpp"
#include "remedies/remedies.hpp"

namespace trainctl::supervisor {

/// Where the copies that are made for the job's last attempt go.
outputs::CopyPlace copy_place_for(const os::Paths& paths, const Job& job);

std::vector<launch::Step> steps_of(const os::Paths& paths, const Job& job, const Attempt& attempt,
                                   const workspace::CommandText& command);

/// Before the job's last attempt starts: sets aside the folders that are in its way, and keeps the checkpoints that it
/// could harm. `found` are those under the job's globs. Returns why the attempt must not run, if that cannot be done.
std::optional<std::string> secure_files(const os::Paths& paths, const Job& job, const workspace::CommandText& command,
                                        const std::vector<Checkpoint>& found, bool resumes);

/// A training that an attempt finished before it failed, and the step that failed.
std::optional<remedies::FinishedWork> finished_work(const std::vector<launch::Step>& steps,
                                                    const workspace::CommandText& command);

/// The sources and config files that the steps wrote, as Attempt::rewrote.
std::vector<std::string> sources_written(const std::vector<launch::Step>& steps);

/// The newest of these files, as Attempt::saved.
std::vector<std::string> newest_of(const std::set<std::string>& checkpoints);

}  // namespace trainctl::supervisor
