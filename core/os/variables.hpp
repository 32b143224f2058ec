// Environment variables.
#pragma once

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "os/system.hpp"

namespace trainctl::os {

using Variables = std::map<std::string, std::string>;

/// A variable of this process. Empty if it is not set.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// From entries of the form NAME=VALUE. Of a repeated name, the first counts.
inline Variables variables_in(const std::vector<std::string>& entries) {
  Variables variables;
  for (const auto& entry : entries) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos) variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return variables;
}

inline std::vector<std::string> entries_of(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.emplace_back(name).append("=").append(value);
  return entries;
}

inline Variables own_variables() {
  char** end = environment_entries();
  while (*end != nullptr) ++end;
  return variables_in({environment_entries(), end});
}

}  // namespace trainctl::os
