#include "config/script_lines.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "config/node.hpp"
#include "config/shell_scanner.hpp"
#include "model/text.hpp"

namespace trainctl::config {
namespace {

/// Where a line of the file begins in the script.
struct LineStart {
  std::size_t offset = 0;
  int line = 0;
};

/// YAML changes only the blanks between lines, and the escapes in double quotes. So each line is looked for where the
/// one before it ended, by its first word. The key's own line is passed over, unless the script begins on it.
std::vector<LineStart> line_starts(std::string_view script, std::string_view source, int first_line) {
  std::vector<LineStart> starts;
  std::size_t at = 0;
  int number = 0;
  for (std::size_t end = 0; end < source.size() && at < script.size(); ++end) {
    const auto start = std::exchange(end, std::min(source.find('\n', end), source.size()));
    auto line = trim(source.substr(start, end - start));
    if (++number < first_line || line.empty()) continue;
    const auto first_word = [](std::string_view text) { return text.substr(0, text.find_first_of(" \t\n\"'\\", 1)); };
    if (starts.empty()) {
      const auto begins = line.find(first_word(trim(script)), number == first_line ? line.find(':') + 1 : 0);
      if (begins == std::string_view::npos || (line.starts_with('#') && begins > 0)) continue;
      line.remove_prefix(begins);
    }
    at = script.find(first_word(line), at);
    if (at == std::string_view::npos) break;
    starts.push_back({at, number});
    at += static_cast<std::size_t>(std::ranges::mismatch(line, script.substr(at)).in1 - line.begin());
  }
  return starts;
}

bool begins_with_flag(std::string_view text) {
  const auto name = text.substr(std::min(text.find_first_not_of('-'), text.size()), 1);
  // `--quiet|-q)` is a pattern of `case`.
  const bool is_pattern = text.substr(0, text.find_first_of(" \t\n(")).find_first_of("|)") != std::string_view::npos;
  return text.starts_with('-') && lower(name) != upper(name) && !is_pattern;
}

}  // namespace

void check_script_lines(std::string_view script, std::string_view source, int first_line) {
  const auto starts = line_starts(script, source, first_line);
  const auto after = [&](std::size_t offset) {
    return std::ranges::upper_bound(starts, offset, {}, &LineStart::offset);
  };
  const auto line_at = [&](std::size_t offset) {
    return after(offset) == starts.begin() ? first_line : std::prev(after(offset))->line;
  };
  std::optional<int> comment_line;
  bool follows_newline = false;
  scan_shell(script, [&](const ShellPiece& piece) {
    if (piece.text == " " || piece.text == "\t") return;
    const bool starts_line = std::exchange(follows_newline, false);
    if (piece.quoting != Quoting::none || piece.within != ShellPiece::Within::script) return;
    const auto end = piece.offset + piece.text.size();
    const bool starts_word = piece.offset == 0 || contains(" \t\n;&|(", script.substr(piece.offset - 1, 1));
    if (piece.text.starts_with('#') && starts_word) {
      comment_line = line_at(piece.offset);
      for (auto start = after(piece.offset); start != starts.end() && start->offset < end; ++start) {
        if (script[start->offset] == '#') continue;
        throw Invalid(*comment_line,
                      strf("YAML folds these lines into one, so this comment would swallow line {} too; remove the "
                           "comment, or move it above the key",
                           start->line));
      }
    } else if (piece.text == "\\ " && after(piece.offset) != starts.end() && after(piece.offset)->offset == end) {
      throw Invalid(line_at(piece.offset),
                    "YAML folds these lines into one, so the backslash at the end of this line would put a space "
                    "inside the next word; remove it");
    } else if (piece.text == "\n") {
      follows_newline = true;
    } else if (starts_line && begins_with_flag(script.substr(piece.offset))) {
      if (comment_line) {
        throw Invalid(*comment_line, strf("this comment ends the command, so the flags on line {} would not reach it; "
                                          "remove the comment, or move it above the key",
                                          line_at(piece.offset)));
      }
      throw Invalid(line_at(piece.offset),
                    "the shell would run these flags as a command of their own; under `|`, end the line before with a "
                    "backslash, and under `>`, indent all lines alike and leave no empty one");
    } else {
      comment_line.reset();
    }
  });
}

}  // namespace trainctl::config
