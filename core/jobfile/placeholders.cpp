#include "jobfile/placeholders.hpp"

#include <algorithm>

#include "job/setting.hpp"

namespace trainctl::jobfile {
namespace {

/// The name of the placeholder that starts at `at`, or "".
std::string_view name_at(std::string_view text, std::size_t at, const Names& names) {
  if (at >= text.size() || text[at] != '{' || (at > 0 && text[at - 1] == '$')) return {};
  const auto rest = text.substr(at + 1);
  const auto end = std::ranges::find_if(rest, [](char c) { return c == '{' || c == '}'; });
  if (end == rest.end() || *end != '}') return {};
  const std::string_view name(rest.begin(), end);
  const bool is_template = at > 0 && text[at - 1] == '{' && rest.substr(name.size()).starts_with("}}");
  return is_template || std::ranges::find(names, name) == names.end() ? "" : name;
}

std::vector<Placeholder> marks_in_text(std::string_view text, const Names& names) {
  std::vector<Placeholder> marks;
  for (auto at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    if (const auto name = name_at(text, at, names); !name.empty())
      marks.push_back({.offset = at, .name = std::string(name), .is_escaped = at > 0 && text[at - 1] == '\\'});
  }
  return marks;
}

std::vector<Placeholder> marks_in_script(std::string_view script, const Names& names) {
  std::vector<Placeholder> marks;
  bool follows_backslash = false;
  scan_shell(script, [&](const ShellPiece& piece) {
    // Outside quotes, bash itself takes the backslash away.
    const bool is_escape = piece.text == "\\{" && piece.quoting != Quoting::none;
    const auto at = piece.offset + (is_escape ? 1 : 0);
    if (const auto name = name_at(script, at, names); !name.empty()) {
      marks.push_back(
          {at, std::string(name), piece.quoting, piece.within, piece.in_arithmetic, is_escape || follows_backslash});
    }
    follows_backslash = piece.text == "\\";
  });
  return marks;
}

std::vector<Placeholder> unescaped(std::vector<Placeholder> marks) {
  std::erase_if(marks, std::mem_fn(&Placeholder::is_escaped));
  return marks;
}

std::string replace(std::string_view text, const std::vector<Placeholder>& marks, const Replacement& replacement) {
  std::string result;
  std::size_t done = 0;
  for (const auto& place : marks) {
    result += text.substr(done, place.offset - done - (place.is_escaped ? 1 : 0));
    if (!place.is_escaped) result += replacement(place);
    done = place.offset + (place.is_escaped ? 0 : place.length());
  }
  return result.append(text.substr(done));
}

}  // namespace

const Names& standard_placeholders() {
  static const auto names = [] {
    auto all = all_names<Setting>();
    all.insert(all.end(), {"checkpoint", "job_id", "attempt", "name"});
    return all;
  }();
  return names;
}

std::vector<Placeholder> find_placeholders(std::string_view text, const Names& names) {
  return unescaped(marks_in_text(text, names));
}

std::vector<Placeholder> find_shell_placeholders(std::string_view script, const Names& names) {
  return unescaped(marks_in_script(script, names));
}

std::string replace_placeholders(std::string_view text, const Replacement& replacement, const Names& names) {
  return replace(text, marks_in_text(text, names), replacement);
}

std::string replace_shell_placeholders(std::string_view script, const Replacement& replacement, const Names& names) {
  return replace(script, marks_in_script(script, names), replacement);
}

std::string escape_placeholders(std::string_view text) {
  auto marks = marks_in_text(text, standard_placeholders());
  for (auto& mark : marks) mark.is_escaped = false;
  return replace(text, marks, [](const Placeholder& place) { return "\\{" + place.name + "}"; });
}

}  // namespace trainctl::jobfile
