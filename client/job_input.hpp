// From the command line to a job.
#pragma once

#include <vector>

#include "base/json.hpp"
#include "client/commands.hpp"
#include "job/job.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// The job that a FILE or a command describes, with the defaults of settings.yaml and the options' overrides.
Spec load_spec(const Options& options, const os::Paths& paths);

/// A stored job, with the options' overrides.
Spec amend_spec(const Json& document, const Options& options);

/// This process's environment and traits, as the job should inherit them.
Submitter capture_submitter(const Spec& spec);

/// What the user should hear of before the job starts. None of these is a reason to refuse the job.
std::vector<Warning> doubts_about(const Spec& spec, const Submitter& submitter, const os::Paths& paths);

}  // namespace trainctl::client
