// The `allocator` remedy: settings that let a framework use memory that is already there.
#pragma once

#include <optional>
#include <string>

#include "job/diagnosis.hpp"
#include "job/spec.hpp"

namespace trainctl::remedies {

struct AllocatorChange {
  Environment variables;
  std::string reason;
};

/// Empty unless the failure shows fragmentation or a low cap that `environment` does not already deal with.
std::optional<AllocatorChange> tune_allocator(const Diagnosis& failure, const Environment& environment);

}  // namespace trainctl::remedies
