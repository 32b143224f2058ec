// All that `top` knows at one moment. The large parts are shared, so that a copy is cheap.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/live_status.hpp"
#include "job/job_row.hpp"

namespace trainctl::client {

struct Card {
  int index = 0;
  std::string name;
  Bytes used = 0;
  Bytes total = 0;
  std::string trouble;  ///< Empty if it is healthy.
  std::vector<JobId> jobs;
  std::int64_t outsiders = 0;  ///< Processes that are no job's.
};

struct Gpus {
  std::vector<Card> cards;
  std::string problem;
};

/// The job under the cursor, and its last attempt's files.
struct Chosen {
  Job job;
  std::vector<std::string> log;
  std::optional<Bytes> memory;  ///< While it runs.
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
  Gpus gpus;
  Bytes memory = 0;
  std::optional<Bytes> available_memory;
  Time heard;           ///< When the daemon last answered.
  std::string problem;  ///< Why it has not since.
  Notice notice;        ///< What came of the last order.
};

/// What the screen has a use for.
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
