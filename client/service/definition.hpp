// The text of the systemd unit and of the launchd agent.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "os/paths.hpp"

namespace trainctl::client::service {

inline constexpr const char* unit_name = "trainctl.service";
inline constexpr const char* agent_label = "trainctl.daemon";

/// Every definition has this in a comment, followed by what `mark_for` adds.
inline constexpr const char* signature = "Written by `trainctl service install`";

/// The words by which a definition is known to run the daemon of these folders, on any machine that shares them.
std::string mark_for(const os::Paths& paths);

struct Definition {
  std::string program;
  std::vector<std::pair<std::string, std::string>> environment;
  std::string mark;

  /// For the daemon beside this client, with this process's folders. Throws Error for a path that neither format holds.
  static Definition for_daemon(const os::Paths& paths);

  [[nodiscard]] std::string systemd_unit() const;
  [[nodiscard]] std::string launchd_agent() const;
};

}  // namespace trainctl::client::service
