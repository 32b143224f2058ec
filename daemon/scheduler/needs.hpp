// Which of the machine's cards a job may use, and whether the machine can ever run it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "scheduler/placement.hpp"

namespace trainctl::scheduler {

struct Host {
  Inventory inventory;
  Bytes memory = 0;
  std::int64_t cpus = 1;
  std::optional<std::int64_t> max_parallel;
  std::optional<std::vector<std::string>> gpus;  ///< The settings' own list, of indices and UUIDs.
};

/// The cards that these device variables leave.
Cards cards_named_by(const Environment& visible, const Inventory& inventory);

/// The cards that work, and that the settings and these device variables leave.
Cards cards_in_sight(const Environment& visible, const Host& host);

/// The cards of `in_sight` that are large enough.
Cards cards_for(const Job& job, const Spec& spec, Cards in_sight, const Host& host);

/// How many cards the job's next attempt gets. A job that states no need gets none where its device variables or the
/// settings hide all cards.
int count_for(const Job& job, const Spec& spec, Cards in_sight, const Host& host);

/// The size of the largest card that the job may use.
Bytes largest_card(const Job& job, const Host& host);

/// Why this machine can never run the job.
std::optional<std::string> refusal(const Job& job, const Spec& spec, const Host& host);

}  // namespace trainctl::scheduler
