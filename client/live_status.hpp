// What a listing tells of a job beyond its brief: how far it is, what was altered, and what should worry its owner.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "client/line.hpp"
#include "client/progress.hpp"

namespace trainctl::client {

struct LiveStatus {
  std::optional<Time> running_since;  ///< The start of an attempt that has not ended.
  std::optional<Progress> progress;   ///< Of a running job only.
  std::vector<std::string> altered;
  std::vector<Warning> warnings;  ///< The job's and its log's, the most urgent first.
};

using LiveStatuses = std::map<JobId, LiveStatus>;

LiveStatus live_status_of(const Job& job, const std::optional<Progress>& progress);
/// The same, with the progress read from its log.
LiveStatus read_live_status(const Job& job, Time now);

/// The bar, the time left, the loss, the rate and the counters: as many of them as fit in `width`.
Line progress_line(const Progress& progress, std::size_t width);

/// Whether it only spells out an entry of `altered`.
bool is_alteration(const Warning& warning);
/// "NaN loss", "silent", "14× slower".
std::string label_of(const Warning& warning, const LiveStatus& live);
Style style_of(const Warning& warning);
Style style_of(State state);

}  // namespace trainctl::client
