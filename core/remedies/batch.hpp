// The arithmetic of `smaller_batch`.
#pragma once

#include <cstdint>
#include <optional>

#include "job/diagnosis.hpp"

namespace trainctl::remedies {

/// At most half of `batch`, and less where even the one failed request would not fit the whole device at that size.
std::int64_t largest_plausible_batch(std::int64_t batch, const Diagnosis& failure);

/// The largest divisor of `number` from `least` to `most`.
std::optional<std::int64_t> largest_divisor(std::int64_t number, std::int64_t least, std::int64_t most);

/// Whether two failures report the very same sizes, as they do when the batch plays no part in them.
bool numbers_stood_still(const Diagnosis& before, const Diagnosis& after);

}  // namespace trainctl::remedies
