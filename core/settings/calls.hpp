// A command as the programs that it calls, each with its words and where they are written.
#pragma once

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/spec.hpp"
#include "jobfile/field.hpp"
#include "jobfile/yaml_values.hpp"

namespace trainctl::settings {

/// Whether a variable's name, in a shell or in Python, can have this character.
inline bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

inline std::string leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

struct File {
  std::string path;  ///< Absolute, with no link and no `..` before its name.
  std::string text;
};

/// How this folder reads a job's files. Gives nothing for what is not a readable file of a sane size.
using FileReader = std::function<std::optional<File>(const std::string& path)>;

struct Word {
  /// Without its quotes. A variable stands in it with the value that it had when last seen, or else by its name.
  std::string text;
  bool literal = true;              ///< Nothing in it is left for the run to decide.
  bool may_be_many = false;         ///< The shell may make several words of it.
  std::size_t argument = 0;         ///< The index of the element of Command::words that holds this word.
  std::optional<jobfile::Span> at;  ///< The word's place in that element, if the element is a script.
  std::string unknown_start;  ///< The variable that it begins with, as `$NAME`, if only the run can tell its value.
};

struct Call {
  std::vector<Word> words;  ///< Without assignments before them, and without redirections.
  std::string folder;       ///< Where the program runs; empty after a `cd` that cannot be followed.
  bool piped_into = false;
  bool repeats = false;  ///< The call is in a loop.
  /// The device variables that the script has assigned for this call; empty where only the run can tell the value.
  std::map<std::string, std::optional<std::string>> devices;
};

/// The command's calls in order, with `> FILE` as a call of `tee`. Command substitutions, here-documents and scripts in
/// files are not looked into, but for what a sourced file may do to variables. `follows_setup` says that other lines of
/// shell run first, and may change any variable.
std::vector<Call> calls_in(const Command& command, const std::string& workdir, const Environment& environment,
                           const FileReader& read = {}, bool follows_setup = false);

}  // namespace trainctl::settings
