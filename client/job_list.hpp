// The queue at a glance, for listings: cheap for both sides, however many jobs there are.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.hpp"
#include "job/job_row.hpp"

namespace trainctl::client {

struct JobList {
  std::string generation;           ///< Differs after any job has been added, changed or removed.
  std::vector<JobRow> job_rows;     ///< In the order of their ids.
  std::map<JobId, Job> running;     ///< Those of them that are running, in full.
  std::vector<std::string> alerts;  ///< About the daemon itself.
};

/// The unfinished jobs, and the recent or `all` that have ended.
JobList fetch_job_list(Connection& daemon, bool all);
/// The same, or nothing if `generation` is still the daemon's.
std::optional<JobList> fetch_job_list_since(Connection& daemon, bool all, const std::string& generation);

}  // namespace trainctl::client
