#include "settings/document.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "settings/assignments.hpp"
#include "settings/splice.hpp"

namespace trainctl::settings {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::vector<jobfile::LocatedValue> values_of(const Document& document) {
  auto text = document.file.text;
  // Empty lines in the place of the mark leave every offset as it is.
  if (text.starts_with(byte_order_mark)) text.replace(0, byte_order_mark.size(), byte_order_mark.size(), '\n');
  switch (document.format) {
    case Format::yaml: return jobfile::locate_yaml_values(text);
    // YAML does not take JSON's escapes for the halves of a character. These stand-ins leave every offset as it is.
    case Format::json:
      return jobfile::locate_yaml_values(replace_all(replace_all(text, "\\ud", "\\u0"), "\\uD", "\\u0"));
    case Format::python: return locate_python_assignments(text);
    case Format::prototxt: return locate_prototxt_values(text);
    case Format::toml: return locate_toml_values(text);
    case Format::cfg: break;
  }
  return locate_ini_values(text);
}

/// Where a program has saved this key: in its old place, or else inside a new section. `old_keys` are the keys it read.
Entries saved_as(const std::string& key, const Document& document,
                 const std::map<std::string, std::vector<std::string>>& old_keys) {
  std::map<std::string, Entries> keys;  // Several may have one name, as in a list of maps.
  for (auto& entry : entries_of(document)) {
    if (!entry.is_inherited && entry.at.length > 0) keys[entry.key].push_back(std::move(entry));
  }
  const auto moved = std::ranges::find_if(
      keys, [&](const auto& other) { return other.first.ends_with("." + key) && !old_keys.contains(other.first); });
  return keys.contains(key) || moved == keys.end() ? keys[key] : moved->second;
}

/// All of `key: value`, with its line or its comma.
std::pair<std::size_t, std::size_t> extent_of(const Entry& entry, const std::string& text) {
  auto start = entry.key_at.offset;
  if (start > 0 && (text[start - 1] == '"' || text[start - 1] == '\'')) --start;
  auto end = entry.at.offset + entry.at.length;
  const auto skip = [&](const char* blanks) { return std::min(text.find_first_not_of(blanks, end), text.size()); };
  if (!entry.in_braces) {
    // The next key takes its place, unless this is the last of its map.
    const auto line_start = text.rfind('\n', start) + 1;
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
    if (text.find_first_not_of(' ', line_start) == start) return {line_start, end - line_start};
    return {start, skip(" ") - start};
  }
  if (const auto next = skip(" \t\r\n"); text.substr(next, 1) == ",") {
    end = next + 1;
    return {start, skip(" \t\r\n") - start};
  }
  const auto before = text.find_last_not_of(" \t\r\n", start - 1);
  if (before != std::string::npos && text[before] == ',') start = before;
  return {start, end - start};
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
  Entries entries;
  for (auto& found : values_of(document)) {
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
                       .at = found.at,
                       .key_at = found.keys.back(),
                       .in_braces = found.in_braces,
                       .aliases = std::move(found.aliases),
                       .is_inherited = found.is_inherited,
                       .merge_key = found.merge_key,
                       .overrides = found.overrides});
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

std::pair<std::size_t, std::string> insertion(const Document& document, const Entry& neighbour, const std::string& key,
                                              const std::string& value) {
  const auto& text = document.file.text;
  auto at = neighbour.merge_key.value_or(neighbour.key_at).offset;
  if (at > 0 && (text[at - 1] == '"' || text[at - 1] == '\'')) --at;
  const auto format = document.format;
  const bool assigns = format == Format::toml || format == Format::cfg;
  auto line = strf("{}{} {}", format == Format::json ? strf("\"{}\"", key) : key, assigns ? " =" : ":",
                   render_value(format, value));
  if (neighbour.in_braces) return {at, line + ", "};
  const auto line_start = text.rfind('\n', at) + 1;
  const auto column = at - (line_start == 0 && text.starts_with(byte_order_mark) ? byte_order_mark.size() : line_start);
  return {at, strf("{}{}{}", line, contains(text, "\r\n") ? "\r\n" : "\n", std::string(column, ' '))};
}

std::string with_users_values(const ChangedFile& file, const std::string& saved) {
  const auto format = format_of(file.path);
  if (saved == file.text || !format) return saved == file.text ? file.original : saved;
  // With what they inherit, since a program saves its aliases and merge keys written out.
  const auto values_in = [&](const std::string& text) {
    std::map<std::string, std::vector<std::string>> values;
    for (const auto& entry : entries_of({{file.path, text}, *format})) values[entry.key].push_back(entry.value);
    return values;
  };
  auto users = values_in(file.original);
  const auto ours = values_in(file.text);
  auto result = saved;
  for (const auto& [key, values] : ours) {
    for (auto place = values.size(); users[key] != values && place-- > 0;) {
      // Read again each time, since taking out one key moves the comma of its neighbour.
      const Document document{{file.path, result}, *format};
      const auto entries = saved_as(key, document, ours);
      if (place >= entries.size() || entries[place].value != values[place]) continue;
      const auto& entry = entries[place];
      const auto old = std::string_view(result).substr(entry.at.offset, entry.at.length);
      const std::string old_switch = contains(key, "fp16") ? "bf16" : "fp16";
      const std::string new_switch = contains(key, "fp16") ? "fp16" : "bf16";
      const auto other = replace_all(key, new_switch, old_switch);
      TextChanges change;
      if (place < users[key].size()) {
        change[{entry.at.offset, entry.at.length}] = render_value(*format, users[key][place], old);
      } else if (!users[other].empty() && !ours.contains(other)) {
        // The precision's switch was renamed.
        const auto [offset, length] = entry.key_at;
        change[{offset, length}] = replace_all(result.substr(offset, length), new_switch, old_switch);
      } else {
        change[extent_of(entry, result)] = "";
      }
      result = with_changes(result, change);
    }
  }
  return result;
}

}  // namespace trainctl::settings
