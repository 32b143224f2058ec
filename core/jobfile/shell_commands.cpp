#include "jobfile/shell_commands.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "jobfile/field.hpp"
#include "jobfile/shell_scanner.hpp"

namespace trainctl::jobfile {
namespace {

class CommandSplitter {
 public:
  explicit CommandSplitter(std::string_view script) : script_(script) {}

  std::vector<ShellCommand> split() {
    scan_shell(script_, [this](const ShellPiece& piece) { take(piece); });
    close_levels_beyond(0);
    end_command(levels_[0]);
    return std::move(commands_);
  }

 private:
  using Part = std::vector<Span> ShellCommand::*;

  /// The script itself, or one open substitution.
  struct Level {
    ShellCommand command;
    std::optional<Span> word;
    Part next_part = &ShellCommand::words;
    bool has_here_document = false;
  };

  void take(const ShellPiece& piece) {
    if (piece.within == ShellPiece::Within::here_document) {
      take_here_document(piece);
      return;
    }
    if (std::exchange(was_in_here_document_, false)) awaiting_input_.clear();
    close_levels_beyond(piece.depth);
    levels_.resize(piece.depth + 1);
    const bool separates = piece.quoting == Quoting::none && separate(levels_.back(), piece);
    for (std::size_t depth = 0; depth + (separates ? 1 : 0) < levels_.size(); ++depth) {
      const auto start = levels_[depth].word.value_or(Span{piece.offset}).offset;
      levels_[depth].word = {start, piece.offset + piece.text.size() - start};
    }
  }

  /// Each command that announced a here-document on the line before is taken to read all that follow.
  void take_here_document(const ShellPiece& piece) {
    if (!std::exchange(was_in_here_document_, true)) {
      if (awaiting_input_.size() > most_here_documents) awaiting_input_.resize(most_here_documents);
      for (const auto index : awaiting_input_) commands_[index].input.push_back({piece.offset});
    }
    for (const auto index : awaiting_input_) {
      auto& body = commands_[index].input.back();
      body.length = piece.offset + piece.text.size() - body.offset;
    }
  }

  /// Deals with an unquoted piece, and returns whether it is no part of a word.
  bool separate(Level& level, const ShellPiece& piece) {
    const auto text = piece.text;
    const char before = piece.offset == 0 ? ' ' : script_[piece.offset - 1];
    const auto after = script_.substr(piece.offset + text.size(), 1);
    if (text == "\\\n") return !level.word;
    if (text == "<" || text == ">" || text.starts_with("<<")) {
      // The number of a descriptor belongs to the redirection.
      if (level.word && parse_integer(script_.substr(level.word->offset, level.word->length))) level.word.reset();
      end_word(level);
      if (text.size() == 1) level.next_part = &ShellCommand::files;
      if (text == "<<<") level.next_part = &ShellCommand::input;
      level.has_here_document = level.has_here_document || (text.size() > 1 && text != "<<<");
    } else if (text == " " || text == "\t" || text == "case " || (text.starts_with('#') && !level.word) ||
               (text == "&" && (before == '>' || before == '|' || after == ">"))) {
      end_word(level);
    } else if (text.size() == 1 && (contains(";&|\n()", text) || (text == "`" && piece.depth > 0))) {
      end_command(level);
      if (text == "|" && before != '|' && after != "|" && !commands_.empty())
        level.command.piped_from = commands_.size() - 1;
    } else {
      return false;
    }
    return true;
  }

  static void end_word(Level& level) {
    if (!level.word) return;
    (level.command.*std::exchange(level.next_part, &ShellCommand::words)).push_back(*level.word);
    level.word.reset();
  }

  void end_command(Level& level) {
    end_word(level);
    if (level.command.words.empty() && level.command.files.empty()) return;
    if (level.has_here_document) awaiting_input_.push_back(commands_.size());
    commands_.push_back(std::exchange(level, {}).command);
  }

  void close_levels_beyond(std::size_t depth) {
    for (; levels_.size() > depth + 1; levels_.pop_back()) end_command(levels_.back());
  }

  static constexpr std::size_t most_here_documents = 16;

  std::string_view script_;
  std::vector<Level> levels_{1};
  std::vector<ShellCommand> commands_;
  std::vector<std::size_t> awaiting_input_;
  bool was_in_here_document_ = false;
};

}  // namespace

std::vector<ShellCommand> commands_in(std::string_view script) { return CommandSplitter(script).split(); }

std::string without_quotes(std::string_view word) {
  std::string text(word);
  std::erase_if(text, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  return text;
}

std::vector<std::string> words_of(std::string_view script, const std::vector<Span>& spans) {
  constexpr std::size_t longest_name = 4096;
  std::vector<std::string> words;
  words.reserve(spans.size());
  for (const auto& word : spans)
    words.push_back(without_quotes(script.substr(word.offset, std::min(word.length, longest_name))));
  return words;
}

bool is_bourne_shell(std::string_view program) { return is_listed(base_name(program), " sh bash dash ash ksh zsh "); }

ShellCall read_shell_call(const std::vector<std::string>& words, std::size_t shell) {
  ShellCall call;
  std::string letters;
  auto at = shell + 1;
  for (; at < words.size() && (words[at].starts_with('-') || words[at].starts_with('+')); ++at) {
    const auto& option = words[at];
    if (option == "--" || option == "-") {
      ++at;
      break;
    }
    if (option == "--rcfile" || option == "--init-file") ++at;
    if (option == "--login") letters += 'l';
    if (option.starts_with("--")) continue;
    letters += option;
    at += static_cast<std::size_t>(std::ranges::count(lower(option), 'o'));  // As in `-eo pipefail`.
  }
  if (contains(letters, "c") && at < words.size()) call.script = at;
  call.reads_stdin = !contains(letters, "c") && (at >= words.size() || contains(letters, "s"));
  call.reads_profile = contains(letters, "l") || contains(letters, "i");
  return call;
}

std::optional<std::size_t> first_script_among(const std::vector<std::string>& words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (const auto script = is_bourne_shell(words[at]) ? read_shell_call(words, at).script : std::nullopt)
      return script;
  }
  return std::nullopt;
}

std::optional<std::size_t> script_among(const Command& command) {
  if (command.shell) return 0;
  if (command.words.empty() || !is_bourne_shell(command.words[0])) return std::nullopt;
  return read_shell_call(command.words, 0).script;
}

}  // namespace trainctl::jobfile
