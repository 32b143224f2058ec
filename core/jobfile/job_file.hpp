#pragma once

#include <map>
#include <string>

#include "base/json.hpp"
#include "job/spec.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {

/// Puts a Spec together from defaults, a job file or a command, and overrides, each laid over the one before.
/// Every error is an Error(bad_file) that names the file and line, or the option.
class SpecBuilder {
 public:
  /// Relative paths are taken from `current_folder`, and `~` stands for `home`.
  SpecBuilder(Spec defaults, std::string current_folder, std::string home);

  void apply_file(const std::string& path, std::string text);
  void apply_command(std::vector<std::string> words);
  /// A notebook runs in its own folder, as it does in Jupyter.
  void apply_notebook(const std::string& path);
  void apply_json(const Json& document);
  /// `assignment` is KEY=VALUE, with dots between nested keys. `source` names the option in errors.
  void apply_override(const std::string& assignment, const std::string& source);

  /// Checks what no single key can show to be wrong, and fills in the name, and a command that describes a notebook.
  [[nodiscard]] Spec finish() const;

  /// Where a top-level key was last set, for an error found later.
  [[nodiscard]] std::string origin_of(const std::string& key) const;

 private:
  void apply(const Node& document, const std::string& source, const std::string& folder);
  [[nodiscard]] std::string absolute(const std::string& path, const std::string& folder) const;
  void check_placeholders(const std::string& key, const std::string& text, bool shell) const;
  void check_sweep() const;
  void check_notebook(const Notebook& notebook) const;

  Spec spec_;
  std::string current_folder_;
  std::string home_;
  std::string source_ = "the job";
  std::string file_name_;
  bool is_typed_ = false;  ///< The command came after `--`.
  std::map<std::string, std::string> origins_;
};

/// Reads a job as the socket and the store hold it: in the shape of a job file, with an absolute `workdir`.
Spec spec_from_json(const Json& document, Spec defaults);

}  // namespace trainctl::jobfile
