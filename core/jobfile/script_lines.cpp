#include "jobfile/script_lines.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "jobfile/shell_commands.hpp"
#include "jobfile/shell_scanner.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {
namespace {

/// Where a line of the file begins in the script.
struct LineStart {
  std::size_t offset = 0;
  int line = 0;
};

/// `command: >`, perhaps with an anchor or a comment.
bool is_block_header(std::string_view line) {
  const auto words = trim(line.substr(0, line.find(" #")));
  const auto last = words.substr(words.rfind(' ') + 1);
  return !last.empty() && last.size() <= 3 && (last[0] == '>' || last[0] == '|');
}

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
      if (number == first_line && is_block_header(line)) continue;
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

bool is_flag(std::string_view word) {
  const auto name = word.substr(std::min(word.find_first_not_of('-'), word.size()), 1);
  return word.starts_with('-') && lower(name) != upper(name);
}

std::size_t indent_of_line_at(std::string_view script, std::size_t offset) {
  const auto start = offset == 0 ? 0 : script.rfind('\n', offset - 1) + 1;
  return script.find_first_not_of(" \t", start) - start;
}

class LineChecker {
 public:
  LineChecker(std::string_view script, std::string_view source, int first_line)
      : script_(script), starts_(line_starts(script, source, first_line)), first_line_(first_line) {}

  /// For the script itself, or for the part of it that an inner shell runs.
  void check(Span part) {
    comment_line_.reset();
    follows_newline_ = is_continued_ = awaits_rest_ = false;
    command_indent_ = indent_of_line_at(script_, part.offset);
    scan_shell(script_.substr(part.offset, part.length), [&](const ShellPiece& piece) {
      if (piece.text == " " || piece.text == "\t") return;
      const bool starts_line = std::exchange(follows_newline_, false);
      const auto at = part.offset + piece.offset;
      const bool starts_word = piece.offset == 0 || contains(" \t\n;&|(", script_.substr(at - 1, 1));
      if (piece.quoting == Quoting::none && piece.within == ShellPiece::Within::script)
        take(piece.text, at, starts_word, starts_line);
    });
  }

 private:
  [[nodiscard]] auto start_after(std::size_t offset) const {
    return std::ranges::upper_bound(starts_, offset, {}, &LineStart::offset);
  }
  [[nodiscard]] int line_at(std::size_t offset) const {
    return start_after(offset) == starts_.begin() ? first_line_ : std::prev(start_after(offset))->line;
  }

  void take(std::string_view text, std::size_t at, bool starts_word, bool starts_line) {
    const bool was_continued = std::exchange(is_continued_, text == "\\\n");
    if (text.starts_with('#') && starts_word) {
      take_comment(at, at + text.size());
      has_cut_command_ = was_continued || (has_cut_command_ && starts_line);
      awaits_rest_ = has_cut_command_ && trim(text).ends_with('\\');
    } else if (text == "\\ " && start_after(at) != starts_.end() && start_after(at)->offset == at + text.size()) {
      throw Invalid(line_at(at),
                    "YAML folds these lines into one, so the backslash at the end of this line would put a space "
                    "inside the next word; remove it");
    } else if (text == "\n") {
      follows_newline_ = true;
      awaits_rest_ = awaits_rest_ && !starts_line;
    } else {
      const auto indent = starts_line ? indent_of_line_at(script_, at) : command_indent_;
      if (starts_line && (awaits_rest_ || (has_cut_command_ && indent > command_indent_) || has_only_arguments(at)))
        refuse_line(at);
      command_indent_ = indent;
      comment_line_.reset();
      has_cut_command_ = awaits_rest_ = false;
    }
  }

  void take_comment(std::size_t at, std::size_t end) {
    comment_line_ = line_at(at);
    for (auto start = start_after(at); start != starts_.end() && start->offset < end; ++start) {
      if (script_[start->offset] == '#') continue;
      throw Invalid(line_at(at), strf("YAML folds these lines into one, so this comment would swallow line {} too; "
                                      "remove the comment, or move it above the key",
                                      start->line));
    }
  }

  /// Flags; or overrides as Hydra takes them, which the shell would take for variables that nothing reads.
  [[nodiscard]] bool has_only_arguments(std::size_t at) const {
    const auto line = script_.substr(at, script_.find('\n', at) - at);
    const auto before = script_.substr(0, at);
    if (is_flag(line)) {
      const bool is_case_pattern = contains(before, "case ") && line.find(')') < line.find('(');
      return !is_case_pattern && before.rfind("[[ ") + 1 <= before.rfind("]]") + 1;
    }
    const auto is_override = [&](const std::string& word) {
      const auto name = word.substr(0, word.find('='));
      if (name == word || name.empty() || name == upper(name) || name.ends_with("_proxy")) return false;
      if (name.find_first_of("$(\"'[") != std::string::npos || name.ends_with('+') || contains(word, "`")) return false;
      return !mentions_any(script_, {"set -a", "allexport", "((", "source ", "\n. "}) &&
             std::ranges::none_of(std::array{"$", "${", "${#", "export "},
                                  [&](const char* lead) { return contains(script_, lead + name); });
    };
    const auto words = split(line.substr(0, line.find(" #")), ' ');
    return is_override(words.at(0)) &&
           std::ranges::all_of(words,
                               [&](const std::string& word) {
                                 return word.empty() || word == "\\" || contains(word, "=") || is_flag(word);
                               }) &&
           !has_program_after(line, at);
  }

  /// As in `lr=1 \`, with `python train.py` on the next line.
  [[nodiscard]] bool has_program_after(std::string_view line, std::size_t at) const {
    while (trim(line).ends_with('\\') && (at += line.size() + 1) < script_.size()) {
      line = script_.substr(at, script_.find('\n', at) - at);
      const auto word = trim(line).substr(0, trim(line).find(' '));
      if (!contains(word, "=") && !is_flag(word)) return true;
    }
    return false;
  }

  [[noreturn]] void refuse_line(std::size_t at) const {
    if (comment_line_) {
      throw Invalid(*comment_line_, strf("this comment ends the command, so the flags on line {} would not reach it; "
                                         "remove the comment, or move it above the key",
                                         line_at(at)));
    }
    throw Invalid(line_at(at),
                  "the shell would run these flags as a command of their own; under `|`, end the line before with a "
                  "backslash, and under `>`, indent all lines alike and leave no empty one");
  }

  std::string_view script_;
  std::vector<LineStart> starts_;
  int first_line_;

  std::optional<int> comment_line_;  ///< The line of a comment that has come since the last word.
  std::size_t command_indent_ = 0;
  bool follows_newline_ = false;
  bool is_continued_ = false;     ///< The last line ended with a backslash.
  bool has_cut_command_ = false;  ///< A comment has followed a line that ended with a backslash.
  bool awaits_rest_ = false;      ///< That comment ends with a backslash too.
};

}  // namespace

void check_script_lines(std::string_view script, std::string_view source, int first_line) {
  // Each stray line is looked for in the whole script, which takes too long for a huge one.
  constexpr std::size_t longest_checked = 64'000;
  script = script.substr(0, longest_checked);
  LineChecker checker(script, source, first_line);
  checker.check({0, script.size()});
  for (const auto& command : commands_in(script)) {
    const auto inner = first_script_among(words_of(script, command.words));
    if (!inner) continue;
    const auto [offset, length] = command.words[*inner];
    if (length > 2 && contains("\"'", script.substr(offset, 1)) && script[offset + length - 1] == script[offset])
      checker.check({offset + 1, length - 2});
  }
}

}  // namespace trainctl::jobfile
