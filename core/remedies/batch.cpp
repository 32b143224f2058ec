#include "remedies/batch.hpp"

#include <algorithm>

namespace trainctl::remedies {

std::int64_t largest_plausible_batch(std::int64_t batch, const Diagnosis& failure) {
  std::int64_t size = batch / 2;
  const auto requested = failure.number("requested");
  const auto total = failure.number("total");
  if (!requested || !total) return size;
  // Halving again and again, not dividing once, keeps a power of two one.
  const double per_sample = static_cast<double>(*requested) / static_cast<double>(batch);
  while (size > 0 && per_sample * static_cast<double>(size) >= static_cast<double>(*total)) size /= 2;
  return size;
}

std::optional<std::int64_t> largest_divisor(std::int64_t number, std::int64_t least, std::int64_t most) {
  std::int64_t best = 0;
  for (std::int64_t small = 1; small <= most && small <= number / small; ++small) {
    if (number % small == 0) best = std::max({best, small, number / small <= most ? number / small : 0});
  }
  return best >= least && best > 0 ? std::optional(best) : std::nullopt;
}

bool numbers_stood_still(const Diagnosis& before, const Diagnosis& after) {
  return before.cause == after.cause && after.numbers.contains("requested") && before.numbers == after.numbers;
}

}  // namespace trainctl::remedies
