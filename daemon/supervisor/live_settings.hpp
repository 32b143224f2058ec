#pragma once

#include <string>

#include "jobfile/settings_file.hpp"

namespace trainctl::supervisor {

/// settings.yaml as it is now, with no need to restart the daemon and no watching of the file.
class LiveSettings {
 public:
  explicit LiveSettings(std::string path) : path_(std::move(path)) {}

  /// While the file is broken, the last good settings. Clients read it too, and tell the user.
  const jobfile::SettingsFile& current();

 private:
  std::string path_;
  std::string problem_;
  jobfile::SettingsFile settings_;
};

}  // namespace trainctl::supervisor
