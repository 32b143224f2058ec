#pragma once

#include <functional>
#include <string_view>

#include "client/connection.hpp"

namespace trainctl::client {

struct Follower {
  std::function<void(const Attempt&, std::string_view)> on_output;
  /// After all of an attempt's output, once it is known what comes next.
  std::function<void(const Attempt&)> on_attempt_end;
  std::function<void(const Job&)> on_change;
};

/// Passes on a job's output from attempt `first` until the job ends, and returns the job's last JSON.
/// The logs are read from their files, so a slow reader costs the daemon and the job nothing.
Json follow(Connection& daemon, JobId id, int first, const Follower& follower);

}  // namespace trainctl::client
