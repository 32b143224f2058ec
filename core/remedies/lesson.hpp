#pragma once

#include <optional>

#include "job/job.hpp"

namespace trainctl::remedies {

/// The settings that the same job should start with next time, from one that succeeded after a failure.
///
/// Only what leaves the results as they were is kept, and CPU mode after a Metal assertion. What was changed for a
/// cause that passes is not.
std::optional<Settings> lesson_of(const Job& job);

}  // namespace trainctl::remedies
