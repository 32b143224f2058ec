// Putting values in the place of placeholders, and other words in the place of a command's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/spec.hpp"
#include "jobfile/placeholders.hpp"
#include "settings/calls.hpp"

namespace trainctl::settings {

/// New text, by the offset and the length of what it replaces. No two overlap.
using TextChanges = std::map<std::pair<std::size_t, std::size_t>, std::string>;
std::string with_changes(std::string_view text, const TextChanges& changes);

/// The placeholders' values, by name.
using Values = std::map<std::string, std::string>;

/// The environment variable that carries a placeholder's value: TRAINCTL_BATCH_SIZE for `batch_size`.
std::string variable_for(std::string_view name);

/// What gives the variable's value, as text, at a place in a script that is quoted so.
std::string reference_to(const std::string& variable, const std::string& value, jobfile::Quoting quoting);

/// The value of this name. Where `values` lacks a setting's first value, its present value stands in.
const std::string& value_for(const Values& values, const std::string& name);

/// For text that no shell reads. `key` is as in first_values.hpp.
std::string fill_text(std::string_view text, const Values& values, std::string_view key = "");
/// For a path, in which every setting keeps its first value.
std::string fill_path(std::string_view path, const Values& values);

/// Whether every shell reads the value as text, wherever it stands.
bool is_plain_in_shell(std::string_view value);

/// The value as text, at a place that is quoted so in a script that no variable of trainctl's may reach. Not for
/// here-documents and backticks.
std::string quoted_for(const std::string& value, jobfile::Quoting quoting);

/// For a bash script. Each placeholder becomes a reference to its variable, quoted to suit its place, so a value is
/// never read as code; the caller must set those variables.
std::string fill_script(std::string_view script, const Values& values);

struct WordEdit {
  Word word;
  std::optional<std::string> text;  ///< What the word becomes.
  bool dropped = false;
  std::vector<std::string> after;
};

struct Filled {
  Command command;
  Environment variables;  ///< They carry the words that a shell would not read as text.
};

/// Makes the edits, and fills the placeholders in what they leave.
Filled fill_command(const Spec& spec, const std::vector<WordEdit>& edits, const Values& values);

/// Puts `folder` first in the command's own assignments to a search path, as in `PYTHONPATH=. python train.py`.
void lead_search_path(const std::string& variable, const std::string& folder, Filled& filled);

/// Empties the command's own assignments to a variable, as in `CUDA_VISIBLE_DEVICES=0 python train.py`.
Command without_value_for(const std::string& variable, Command command);

}  // namespace trainctl::settings
