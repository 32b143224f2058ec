#pragma once

#include <map>
#include <string>
#include <vector>

#include "settings/program.hpp"
#include "settings/splice.hpp"

namespace trainctl::settings {

/// Where a changed config file needs a copy: its path. Empty where the program gets the text at the file's own path.
using CopyPlacer = std::function<std::string(const Program&, const Document&)>;

/// Collects changes to one program's flags and config files, each in the way that its place is written.
class Editor {
 public:
  explicit Editor(const Program& program) : program_(&program) {}

  void set(const Entry& entry, const std::string& value);
  void turn(const Entry& entry, bool on);
  /// A key in a file cannot be dropped; if it is a switch, it is turned off.
  void drop(const Entry& entry);
  /// Replaces part of the entry's name.
  void rename(const Entry& entry, std::string_view from, std::string_view to);

  /// `key` is written as the program's dialect has it, unless it starts with `-` or ends with `=`. The value "True"
  /// makes a switch.
  void add(const std::string& key, const std::string& value);
  void add_beside(const Entry& neighbour, const std::string& key, const std::string& value);
  void add_to_launcher(const Stage& stage, const std::string& key, const std::string& value);
  void append(const std::vector<std::string>& words);

  /// Adds the changed files to `changed`, and has the program name the copy of each that needs one.
  void change_files(const CopyPlacer& place_copy, std::vector<ChangedFile>& changed);

  /// The edits to the command's words. Call it once, after all changes.
  std::vector<WordEdit> take_edits();
  /// The new values of a notebook's entries.
  [[nodiscard]] const std::vector<std::pair<Entry, std::string>>& assigned() const { return assigned_; }
  /// The keys that the program had not had.
  [[nodiscard]] const std::vector<std::string>& added() const { return added_; }

 private:
  WordEdit& edit_of(std::size_t word);
  void set_in_file(const Entry& entry, const std::string& value);
  void insert(std::size_t document, const Entry& neighbour, const std::string& key, const std::string& value);
  void add_flag(std::string key, const std::string& value, bool is_new);

  const Program* program_;
  std::map<std::size_t, WordEdit> words_;
  std::map<std::string, std::vector<std::string>> new_flags_;
  std::map<std::size_t, TextChanges> files_;
  /// The values for keys that a merge key brought, by their file and their key.
  std::map<std::pair<std::size_t, std::string>, std::pair<Entry, std::string>> overrides_;
  std::vector<std::pair<Entry, std::string>> assigned_;
  std::vector<std::string> appended_;
  std::vector<std::string> added_;
};

}  // namespace trainctl::settings
