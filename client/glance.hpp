// What a listing tells of a job beyond its brief: how far it is, what was altered, and what should worry its owner.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/line.hpp"
#include "client/progress.hpp"
#include "model/clock.hpp"

namespace trainctl::client {

struct Glance {
  std::optional<Time> running_since;  ///< The start of an attempt that has not ended.
  std::optional<Progress> progress;   ///< Of a running job only.
  std::vector<std::string> altered;
  std::vector<Warning> warnings;  ///< The job's and its log's, the most urgent first.
};

using Glances = std::map<JobId, Glance>;

Glance glance_at(const Job& job, const std::optional<Progress>& progress);
/// The same, with the progress read from its log.
Glance read_glance(const Job& job, Time now);

/// The bar, the time left, the loss, the rate and the counters: as many of them as fit in `width`.
Line progress_line(const Progress& progress, std::size_t width);

/// Whether it only spells out an entry of `altered`.
bool is_alteration(const Warning& warning);
/// "NaN loss", "silent", "14× slower".
std::string label_of(const Warning& warning, const Glance& glance);
Style style_of(const Warning& warning);
Style style_of(State state);

}  // namespace trainctl::client
