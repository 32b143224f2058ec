// Where a script's own shell writes the values of placeholders: at the placeholders, and wherever it expands a variable
// that may hold one. The order of the commands is left out of account.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jobfile/placeholders.hpp"
#include "jobfile/shell_commands.hpp"

namespace trainctl::settings {

class ValueFlow {
 public:
  /// The names of the placeholders whose values each variable may hold.
  using Holders = std::map<std::string, std::set<std::string>>;
  /// Among the holders, `$1`, `$@` and their kin.
  static constexpr const char* arguments = "@";

  /// Follows the placeholders of these `names`. `holders` are the variables that the script starts with.
  ValueFlow(std::string_view script, const std::vector<jobfile::ShellCommand>& commands, const jobfile::Names& names,
            Holders holders);

  [[nodiscard]] std::set<std::string> names_in(jobfile::Span span) const;

 private:
  /// Returns whether a variable has gained a value.
  bool follow(std::string_view script, const jobfile::ShellCommand& command);

  std::map<std::size_t, std::string> placeholders_;  ///< By their offsets, as are the next.
  std::map<std::size_t, std::string> expansions_;
  std::set<std::string> functions_;
  Holders holders_;
};

}  // namespace trainctl::settings
