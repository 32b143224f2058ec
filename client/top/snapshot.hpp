// All that `top` knows at one moment. The large parts are shared, so that a copy is cheap.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/live_status.hpp"
#include "job/job_row.hpp"

namespace trainctl::client {

/// The job under the cursor, and what its last attempt's files show.
struct Chosen {
  Job job;
  LiveStatus live;
  std::vector<std::string> log;
  std::optional<Bytes> memory;  ///< While the job runs.
  Bytes peak_memory = 0;
};

struct Notice {
  std::string text;
  Style style = Style::plain;
  Time since;
};

struct Snapshot {
  /// Running jobs, then those that wait, then the ended ones from the newest. Null until the daemon has answered.
  std::shared_ptr<const std::vector<JobRow>> job_rows;
  LiveStatuses live_statuses;  ///< Of the jobs in view.
  std::shared_ptr<const Chosen> chosen;
  Json gpus;  ///< The result of `gpu.list`, or only a `problem`.
  Bytes memory = 0;
  std::optional<Bytes> available_memory;
  Time heard;           ///< When the daemon last answered.
  std::string problem;  ///< Why the daemon has not answered since.
  Notice notice;        ///< What came of the last order.
};

/// Which jobs the screen shows, and so which the feed must read.
struct Focus {
  bool all = false;
  JobId chosen = 0;
  std::vector<JobId> in_view;
  bool operator==(const Focus&) const = default;
};

enum class Verb : std::uint8_t { cancel, kill, retry, hold, release };

struct Order {
  Verb verb = Verb::cancel;
  JobId job = 0;
};

}  // namespace trainctl::client
