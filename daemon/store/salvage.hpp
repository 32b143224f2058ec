// Gets what can be read out of a damaged database.
#pragma once

#include <cstdint>
#include <string>

#include "job/job.hpp"
#include "store/database.hpp"

namespace trainctl::store {

struct Salvage {
  std::int64_t kept = 0;  ///< Jobs.
  std::int64_t lost =
      0;  ///< Those that left only a trace. They are kept as failed, so that their dependents are skipped.
};

/// Writes a sound database to `target`, whole or not at all, whose ids go on above `highest` and all that it read.
/// It works on a copy, and never changes `damaged`. Throws if that is of a newer version, or there is no room.
Salvage salvage(const std::string& damaged, const std::string& target, JobId highest);

JobId last_id_given(Database& database);
void give_ids_above(Database& database, JobId id);

}  // namespace trainctl::store
