#pragma once

#include <string>
#include <vector>

#include "client/commands.hpp"

namespace trainctl::client {

/// Fills in `options` and returns the command to run, or null after printing the help or the version.
/// Throws Error(usage).
Action parse_command_line(std::vector<std::string> arguments, Options& options);

}  // namespace trainctl::client
