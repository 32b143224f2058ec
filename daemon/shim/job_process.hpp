#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "attempt/folder.hpp"
#include "attempt/records.hpp"
#include "os/cgroup.hpp"
#include "os/file.hpp"

namespace trainctl::shim {

/// A job's first process, in a session of its own.
struct JobProcess {
  os::JobMarks marks;
  os::Fd output;  ///< The job's stdout and stderr.

  /// The child says here how its start went, and the end of file means that it has said all. Never wait for
  /// that end: a work folder on a stuck mount must not keep the shim from obeying a cancellation.
  os::Fd report;
};

/// What the child said through JobProcess::report.
struct StartReport {
  std::string error;
  bool outside_cgroup = false;
  std::vector<std::string> unmatched_traits;

  static StartReport parse(std::string_view text);
};

/// Forks the job. Its program runs only once the start record is written, so no job ever runs unrecorded.
JobProcess start_job(attempt::LaunchRecord launch, const attempt::Folder& folder,
                     const std::optional<os::Cgroup>& cgroup);

}  // namespace trainctl::shim
