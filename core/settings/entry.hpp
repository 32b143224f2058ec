// A flag in a command, or a key in a config file, and its value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "settings/calls.hpp"
#include "settings/knob_table.hpp"

namespace trainctl::settings {

struct Entry {
  enum class Form : std::uint8_t {
    alone,       ///< --key
    spaced,      ///< --key value; or a switch, and a word that has nothing to do with it
    joined,      ///< --key=value, key=value, -k4
    positional,  ///< value
    in_file,
    overridden,  ///< In a file that is never copied, since a flag of the same name beats it.
    parameter,   ///< A notebook's parameter: given by the job, or in the cell tagged `parameters`.
    variable,    ///< Assigned at the top level of another cell.
  };

  std::string key;       ///< With dots between its parts, in lower case, `_` for `-`, and no dashes in front.
  std::string spelling;  ///< As written.
  std::string value;
  Form form = Form::alone;
  bool literal = true;

  std::size_t word = 0;  ///< For a flag: the place of its first word in its call.

  std::size_t document = 0;  ///< For a key: the index of its file in Program::documents.
  jobfile::Span at;          ///< Where a key's value is written.
  jobfile::Span key_at;      ///< Where the last part of a key's name is written.
  bool in_braces = false;

  // As in jobfile::LocatedValue.
  std::vector<jobfile::Span> aliases;
  bool is_inherited = false;
  std::optional<jobfile::Span> merge_key;
  std::optional<std::size_t> overrides;

  [[nodiscard]] bool is_flag() const { return form < Form::in_file; }
  [[nodiscard]] bool is_in_notebook() const { return form >= Form::parameter; }
  /// For a switch: whether it is on. A flag alone is on, and so is a flag before a word that is no boolean.
  [[nodiscard]] std::optional<bool> switched() const;
  /// The value, if that is a whole number of at least `least`.
  [[nodiscard]] std::optional<std::int64_t> number(std::int64_t least = 1) const;
};

using Entries = std::vector<Entry>;

std::string normalize(std::string_view key);

/// The flags among `words` from `begin` to `end`.
Entries flags_in(std::span<const Word> words, std::size_t begin, std::size_t end);

/// The entries that any of `keys` names. A key names the last parts of a dotted one too, and may have wildcards.
/// A key that starts with `-` must be spelled so; a key that ends with `=` must be given as key=value.
Entries matching(const Entries& entries, const Keys& keys);

/// Whether the text, cut at everything but letters and digits, has one of these words.
bool has_word(std::string_view text, const std::vector<std::string>& words);

bool fits(const std::string& pattern, const std::string& text);

}  // namespace trainctl::settings
