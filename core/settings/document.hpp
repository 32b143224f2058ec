// A config file that a job names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "settings/entry.hpp"

namespace trainctl::settings {

enum class Format : std::uint8_t { yaml, json, toml, cfg, prototxt, python };

/// The format that the extension shows. Python is left out: no such file is taken for a config file by its name alone.
std::optional<Format> format_of(std::string_view path);

struct Document {
  File file;
  Format format = Format::yaml;
  Entry reference;  ///< The flag or key that names it.
};

/// The document's keys, each as written in the file; none if it does not parse. Their `document` is left to the caller.
Entries entries_of(const Document& document);

/// `value` as the format writes it. `old` is the text that it replaces, whose quoting it follows.
std::string render_value(Format format, const std::string& value, std::string_view old = {});

/// The offset and the text that put a new key just before `neighbour`.
std::pair<std::size_t, std::string> insertion(const Document& document, const Entry& neighbour, const std::string& key,
                                              const std::string& value);

/// A config file as one attempt is to read it.
struct ChangedFile {
  std::string path;
  std::string original;  ///< The user's text.
  std::string text;
  std::string copy;  ///< The path that the command names instead, if any.
};

/// `saved` is what a program wrote back after it had read the changed text. Returns `saved` with the user's values
/// wherever it still has trainctl's.
std::string with_users_values(const ChangedFile& file, const std::string& saved);

}  // namespace trainctl::settings
