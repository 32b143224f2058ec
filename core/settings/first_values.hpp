// A setting's placeholder gives a program the attempt's value, as in `--batch-size {batch_size}`. Inside a path or a
// name, as in `--out runs/bs{batch_size}`, it keeps the job's first value, so that a retry writes where the first
// attempt did. This tells the two uses apart.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "jobfile/placeholders.hpp"
#include "jobfile/yaml_values.hpp"

namespace trainctl::settings {

/// The name of a setting's first value among a job's values: `first_batch_size`.
std::string first_value_of(std::string_view setting);

/// Whether the part `at` of `text` stands inside a path or a name. `key` is the word before `text` in a command, or
/// the variable or parameter whose value it is, with a colon after it.
bool is_in_path_or_name(std::string_view text, jobfile::Span at, std::string_view key);

/// The name of the value that this placeholder stands for: its own, or that of its setting's first value.
std::string value_name(std::string_view text, const jobfile::Placeholder& place, std::string_view key);

/// `is_in_path_or_name` and `value_name` for the places of a bash script.
class ScriptWords {
 public:
  explicit ScriptWords(std::string_view script);

  [[nodiscard]] bool is_in_path_or_name(jobfile::Span at) const;
  [[nodiscard]] std::string value_name(const jobfile::Placeholder& place) const;

 private:
  struct Word {
    jobfile::Span at;
    std::string_view key;  ///< The word before it.
  };

  std::string_view script_;
  std::map<std::size_t, Word> words_;  ///< By their offsets.
};

}  // namespace trainctl::settings
