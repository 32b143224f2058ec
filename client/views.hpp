// Jobs as text for people. Everything returned is safe to print.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::client {

/// Aligned columns. With a `width`, the last column is cut to fit.
std::string table(const std::vector<std::vector<std::string>>& rows, std::optional<std::size_t> width = std::nullopt);

/// "job 7 (resnet) failed: ...".
std::string headline(const Job& job);
/// "job 7 (resnet)", or for one of a sweep, "job 7 (resnet, lr=0.1)".
std::string title_of(const Job& job);
std::string why_no_retry(JobId id, State unfinished);

}  // namespace trainctl::client
