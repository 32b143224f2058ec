#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/report/history.hpp"

namespace trainctl::client::reporting {

/// "succeeded", "failed", "cancelled" or "running": also the CSS class that colours the attempt.
std::string_view outcome_of(const Attempt& attempt);

/// HTML for the timeline and, under it on the same axis, the plots of loss and memory. There is one history for each
/// attempt, and at least one attempt.
std::string charts(const Job& job, const std::vector<History>& histories);

}  // namespace trainctl::client::reporting
