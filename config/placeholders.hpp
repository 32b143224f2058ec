// Finds {batch_size} and its kin in a job's text. Other braces, and ${...}, are no placeholders.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/shell_scanner.hpp"

namespace trainctl::config {

struct Placeholder {
  std::size_t offset = 0;
  std::string name;
  Quoting quoting = Quoting::verbatim;

  [[nodiscard]] std::size_t length() const { return name.size() + 2; }
};

/// Those that every job has.
const std::vector<std::string>& standard_placeholders();

std::vector<Placeholder> find_placeholders(std::string_view text,
                                           const std::vector<std::string>& names = standard_placeholders());

/// The same for a bash script, leaving out comments and `\{name}`.
std::vector<Placeholder> find_shell_placeholders(std::string_view script,
                                                 const std::vector<std::string>& names = standard_placeholders());

}  // namespace trainctl::config
