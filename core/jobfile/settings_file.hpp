#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "job/spec.hpp"

namespace trainctl::jobfile {

/// settings.yaml.
struct SettingsFile {
  Spec defaults;  ///< What a job file is laid over.
  std::optional<std::int64_t> max_parallel;
  std::optional<std::vector<std::string>> gpus;  ///< Indices and UUIDs.
  Bytes log_limit = 2 * gib;
  bool use_cgroups = true;
  Millis silence_limit = std::chrono::minutes(15);
};

/// Throws Error(bad_file), naming `path` and the line.
SettingsFile parse_settings(const std::string& path, std::string text);

/// The defaults where there is no such file.
SettingsFile load_settings(const std::string& path);

}  // namespace trainctl::jobfile
