// Gets what can be read out of a damaged database.
#pragma once

#include <cstdint>
#include <string>

#include "job/job.hpp"
#include "store/database.hpp"

namespace trainctl::store {

struct Salvage {
  std::int64_t kept = 0;  ///< Jobs that could be read.
  std::int64_t lost = 0;  ///< Jobs that left only a trace. They are stored as failed, so their dependents are skipped.
};

/// Writes a sound database to `target`, whole or not at all, whose ids go on above `highest` and all ids read.
/// This works on a copy, and never changes `damaged`. Throws if `damaged` is of a newer version, or there is no room.
Salvage salvage(const std::string& damaged, const std::string& target, JobId highest);

JobId last_id_given(Database& database);
void give_ids_above(Database& database, JobId id);

}  // namespace trainctl::store
