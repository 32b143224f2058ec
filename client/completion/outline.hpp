// The command line's definition as plain values, from which the completions and the man page are made.
#pragma once

#include <string>
#include <vector>

namespace trainctl::client {

/// An option, or a positional argument.
struct ArgumentOutline {
  std::vector<std::string> flags;  ///< As {"-a", "--all"}. None for a positional argument.
  std::string value;               ///< What the argument takes, as "JOB". Empty for a switch.
  std::string help;
  bool required = false;
  bool repeats = false;
  bool operator==(const ArgumentOutline&) const = default;
};

struct CommandOutline {
  std::string name;
  std::string summary;
  std::string footer;  ///< The end of the command's `--help`, which has the examples.
  std::vector<ArgumentOutline> options;
  std::vector<ArgumentOutline> positionals;
  std::vector<CommandOutline> commands;
  bool takes_command = false;  ///< Whether a job's command may follow `--`.
};

/// `trainctl` itself, with all its commands.
CommandOutline outline_of_trainctl();

}  // namespace trainctl::client
