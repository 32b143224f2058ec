// Finds and replaces {batch_size} and its kin in a job's text. Other braces, ${...} and {{...}} are no placeholders,
// and \{name} is the escape that gives the text {name}.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "jobfile/shell_scanner.hpp"

namespace trainctl::jobfile {

struct Placeholder {
  std::size_t offset = 0;
  std::string name;
  Quoting quoting = Quoting::verbatim;
  ShellPiece::Within within = ShellPiece::Within::script;
  bool in_arithmetic = false;
  bool is_escaped = false;  ///< No function below reports or replaces an escaped placeholder.

  [[nodiscard]] std::size_t length() const { return name.size() + 2; }
};

using Names = std::vector<std::string>;
using Replacement = std::function<std::string(const Placeholder&)>;

/// The placeholders that every job has.
const Names& standard_placeholders();

std::vector<Placeholder> find_placeholders(std::string_view text, const Names& names = standard_placeholders());
/// The same for a bash script, leaving out comments.
std::vector<Placeholder> find_shell_placeholders(std::string_view script, const Names& names = standard_placeholders());

/// Both functions also take the backslash from each escaped placeholder.
std::string replace_placeholders(std::string_view text, const Replacement& replacement,
                                 const Names& names = standard_placeholders());
std::string replace_shell_placeholders(std::string_view script, const Replacement& replacement,
                                       const Names& names = standard_placeholders());

/// Text from which `replace_placeholders` gives `text` back.
std::string escape_placeholders(std::string_view text);

}  // namespace trainctl::jobfile
