#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trainctl::client {

/// A KEY=VALUE for the job file, and the option that gave it.
struct Override {
  std::string assignment;
  std::string source;
};

/// What the command line said. Each command reads the part that is its own.
struct Options {
  bool json = false;
  std::vector<std::string> jobs;  ///< Ids or names.

  std::string file;
  std::optional<std::vector<std::string>> command;  ///< What followed `--`.
  std::vector<Override> overrides;

  std::string kind;  ///< Which shell, or which service manager.

  bool print = false;
  bool all = false;
  bool follow = false;
  bool now = false;
  bool failed = false;
  bool restart = false;
  bool resume = false;
  bool hold = false;
  bool fresh = false;
  std::optional<int> attempt;
  std::optional<int> exit_code;
  std::optional<std::string> signal;
  std::optional<std::string> timeout;
  std::optional<std::string> older_than;
};

}  // namespace trainctl::client
