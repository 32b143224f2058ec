#include "knobs/document.hpp"

#include <algorithm>

#include "knobs/assignments.hpp"
#include "model/text.hpp"

namespace trainctl::knobs {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::vector<config::LocatedValue> values_of(const Document& document, const std::string& text) {
  switch (document.format) {
    case Format::yaml: return config::locate_yaml_values(text);
    // YAML does not take JSON's escapes for the halves of a character. These stand-ins leave every offset as it is.
    case Format::json:
      return config::locate_yaml_values(replace_all(replace_all(text, "\\ud", "\\u0"), "\\uD", "\\u0"));
    case Format::python: return locate_python_assignments(text);
    case Format::prototxt: return locate_prototxt_values(text);
    case Format::toml:
    case Format::cfg: break;
  }
  return locate_toml_values(text);
}

}  // namespace

std::optional<Format> format_of(std::string_view path) {
  const auto extension = lower(path.substr(std::min(path.rfind('.'), path.size())));
  if (extension == ".yaml" || extension == ".yml") return Format::yaml;
  if (extension == ".json") return Format::json;
  if (extension == ".toml") return Format::toml;
  if (extension == ".cfg" || extension == ".ini") return Format::cfg;
  if (extension == ".prototxt") return Format::prototxt;
  return std::nullopt;
}

Entries entries_of(const Document& document) {
  const auto start = document.file.text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  Entries entries;
  for (auto& found : values_of(document, document.file.text.substr(start))) {
    // DeepSpeed writes a switch as `"fp16": {"enabled": true}`.
    if (found.path.size() > 1 && found.path.back() == "enabled") {
      found.path.pop_back();
      found.keys.pop_back();
    }
    const auto spelling = join(found.path, ".");
    entries.push_back({.key = normalize(spelling),
                       .spelling = spelling,
                       .value = std::move(found.value),
                       .form = Entry::Form::in_file,
                       .at = {found.at.offset + start, found.at.length},
                       .key_at = {found.keys.back().offset + start, found.keys.back().length},
                       .in_braces = found.in_braces});
  }
  return entries;
}

std::string render_value(Format format, const std::string& value, std::string_view old) {
  const bool was_quoted = old.starts_with('"') || old.starts_with('\'');
  if (auto word = lower(value); !was_quoted && (word == "true" || word == "false")) return word;
  const bool is_word =
      value != "no" &&
      value.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == std::string::npos;
  const bool takes_words = format != Format::json && format != Format::toml;
  if (!was_quoted && (parse_integer(value) || (is_word && takes_words) || format == Format::cfg)) return value;
  return strf("\"{}\"", replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"));
}

std::pair<config::Span, std::string> insertion(const Document& document, const Entry& neighbour, const std::string& key,
                                               const std::string& value) {
  const auto& text = document.file.text;
  auto at = neighbour.key_at.offset;
  if (at > 0 && (text[at - 1] == '"' || text[at - 1] == '\'')) --at;
  const auto format = document.format;
  const bool assigns = format == Format::toml || format == Format::cfg;
  auto line = strf("{}{} {}", format == Format::json ? strf("\"{}\"", key) : key, assigns ? " =" : ":",
                   render_value(format, value));
  if (neighbour.in_braces) return {{at, 0}, line + ", "};
  const auto line_start = text.rfind('\n', at) + 1;
  const auto column = at - (line_start == 0 && text.starts_with(byte_order_mark) ? byte_order_mark.size() : line_start);
  return {{at, 0}, strf("{}{}{}", line, contains(text, "\r\n") ? "\r\n" : "\n", std::string(column, ' '))};
}

}  // namespace trainctl::knobs
