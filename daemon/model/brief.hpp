// As much of a job as a line of a listing shows. Thousands of these are cheap to store, send and read.
#pragma once

#include <string>

#include "model/job.hpp"
#include "model/json.hpp"

namespace trainctl {

struct Brief {
  JobId id = 0;
  std::string name;
  std::string values;  ///< Its sweep's, as "lr=0.1 seed=2".
  JobId sweep = 0;     ///< The first id of its sweep, or 0.
  State state = State::queued;
  std::int64_t attempts = 0;
  Millis time_used{0};  ///< By the attempts that have ended.
  std::int64_t warnings = 0;
  std::string reason;
};

Brief brief_of(const Job& job);

/// A list of the fields, in the order above.
Json brief_to_json(const Brief& brief);
Brief brief_from_json(const Json& json);

}  // namespace trainctl
