// The report: one HTML file with no script, which asks the network for nothing.
#pragma once

#include <string>
#include <vector>

#include "client/connection.hpp"

namespace trainctl::client::reporting {

/// Reads the jobs' logs, and asks the daemon for their specs and secrets, and for the GPUs.
std::string page_html(Connection& daemon, const std::vector<Job>& jobs);

}  // namespace trainctl::client::reporting
