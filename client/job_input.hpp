// From the command line to a job.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "client/options.hpp"
#include "job/job.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// The job that a FILE or a command describes, over the defaults of settings.yaml and under the overrides.
Spec load_spec(const Options& options, const os::Paths& paths);

/// A stored job, under the overrides.
Spec amend_spec(const Json& document, const Options& options);

/// This process's environment and traits, as the job should inherit them.
Submitter capture_submitter(const Spec& spec);

/// What the user should hear of before the job starts, though it is no reason to refuse it.
std::vector<Warning> doubts_about(const Spec& spec, const Submitter& submitter, const os::Paths& paths);

}  // namespace trainctl::client
