#include "settings/calls.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/shell_commands.hpp"
#include "settings/doubts.hpp"

namespace trainctl::settings {
namespace {

using jobfile::Quoting;
using Block = Doubts::Block;
using Within = jobfile::ShellPiece::Within;

constexpr std::size_t longest_expansion = 4096;
constexpr std::size_t longest_sourced_file = 64'000;
/// Each word and subshell may hold an expansion, and is copied several times.
constexpr std::size_t most_parts = 4000;

/// The name that a word such as `A=1` assigns to, or "".
std::string assigned_by(const Word& word) {
  const auto name = word.text.substr(0, word.text.find('='));
  return name.size() < word.text.size() && std::ranges::all_of(name, is_in_name) ? name : "";
}

/// Notes what a command other than a plain assignment may do to the script's variables.
void note_effects(std::span<const Word> words, const Environment& environment, Doubts& doubts) {
  while (words.size() > 1 && is_listed(words[0].text, " builtin command time ")) words = words.subspan(1);
  const auto& program = words[0];
  const bool activates = words.size() > 1 && is_listed(words[1].text, " activate deactivate load ");
  const bool names_variables =
      is_listed(program.text, " declare typeset local readonly unset let read mapfile readarray getopts ") ||
      (program.text == "printf" && words.size() > 1 && words[1].text == "-v");
  const bool is_exported_function = environment.contains(strf("BASH_FUNC_{}%%", program.text));
  if (is_exported_function || is_listed(program.text, " source . eval module ml workon ") ||
      (activates && is_listed(program.text, " conda mamba micromamba pyenv spack "))) {
    doubts.doubt_all();
  } else if (names_variables) {
    for (const auto& word : words) {
      const auto name = leading_name(word.text);
      name.empty() && !word.literal ? doubts.doubt_all() : doubts.doubt(name);
    }
  } else if (contains(program.text, "+=")) {
    doubts.doubt(leading_name(program.text));
  }
}

class Splitter {
 public:
  Splitter(std::string_view script, std::size_t argument, std::string workdir, const Environment& environment,
           const FileReader& read, Doubts& doubts)
      : script_(script),
        argument_(argument),
        folders_{std::move(workdir)},
        environment_(&environment),
        read_(&read),
        doubts_(&doubts) {}

  std::vector<Call> split() {
    jobfile::scan_shell(script_, [this](const jobfile::ShellPiece& piece) {
      if (parts_ <= most_parts) take(piece);
    });
    if (parts_ <= most_parts) end_call(false);
    return std::move(calls_);
  }

 private:
  void take(const jobfile::ShellPiece& piece) {
    if (piece.within == Within::here_document || piece.text == "\\\n") return;
    const auto pair = script_.substr(piece.offset, 2);
    if (piece.in_arithmetic && (piece.text == "=" || pair == "++" || pair == "--")) doubts_->doubt_all();
    if (piece.within == Within::script && piece.quoting == Quoting::none && piece.offset >= skip_until_ &&
        separate(piece)) {
      return;
    }
    if (!word_) word_ = {.argument = argument_, .at = jobfile::Span{piece.offset, 0}};
    const auto start = word_->at.value_or(jobfile::Span{}).offset;
    word_->at = {start, piece.offset + piece.text.size() - start};
    if (piece.offset >= skip_until_) extend(*word_, piece);
  }

  /// Deals with an unquoted piece that is no part of a word.
  bool separate(const jobfile::ShellPiece& piece) {
    const auto text = piece.text;
    const auto before = piece.offset == 0 ? ' ' : script_[piece.offset - 1];
    const auto after = script_.substr(piece.offset + text.size(), 1);
    if (text == "<" || text == ">" || text.starts_with("<<") || (text == "&" && after == ">")) {
      if (word_ && parse_integer(word_->text)) word_.reset();
      end_word();
      // A here-document's delimiter is part of its piece.
      awaits_target_ = text.size() == 1 || text == "<<<";
      target_is_written_ = text == ">";
    } else if (text == "case ") {
      end_word();
      begin_branch();
    } else if (text == " " || text == "\t" || (text.starts_with('#') && !word_)) {
      end_word();
    } else if (text.size() != 1 || !contains(";&|\n()", text)) {
      return false;
    } else if (!awaits_target_ || word_) {
      const bool pipes = text == "|" && before != '|' && after != "|";
      const bool has_words = has_words_ || word_;
      end_call(pipes || (piped_into_ && !has_words), text == "&" && before != '&' && after != "&");
      follow_operator(text[0], before, has_words);
    }
    return true;
  }

  /// `before` is the character before `mark`, and `ends_command` says whether a word preceded the operator.
  void follow_operator(char mark, char before, bool ends_command) {
    if (mark == '(') {
      if (++parts_ <= most_parts) folders_.push_back(folders_.back());
      doubts_->open(Block::subshell);
    } else if (mark == ')') {
      end_list();
      if (doubts_->close(Block::subshell) && folders_.size() > 1) folders_.pop_back();
      defines_function_ = before == '(';
    } else if (mark == '&' && before == '&') {
      doubts_->close(Block::after_or);
      doubts_->open(Block::after_and);
    } else if (mark == '|' && before == '|') {
      end_list();
      doubts_->open(Block::after_or);
      is_under_test_ = true;
    } else if (mark == ';' && before == ';') {
      next_branch();
    } else if (mark == ';' || (mark == '\n' && (ends_command || before == ')'))) {
      end_list();
    }
  }

  void end_list() {
    doubts_->close_list();
    if (std::exchange(may_have_moved_, false)) folders_.back().clear();
    is_under_test_ = false;
  }

  void end_branch() {
    end_list();
    doubts_->close(Block::branch);
    if (!moved_in_branch_.empty() && moved_in_branch_.back()) folders_.back().clear();
    if (!moved_in_branch_.empty()) moved_in_branch_.pop_back();
  }

  void begin_branch() {
    doubts_->open(Block::branch);
    moved_in_branch_.push_back(false);
  }

  void next_branch() {
    end_branch();
    begin_branch();
  }

  void follow_keyword(const Word& word) {
    if (is_listed(word.text, " while until for ")) {
      ++loops_;
      doubts_->open(Block::loop);
    } else if (word.text == "done") {
      --loops_;
      doubts_->close(Block::loop);
    } else if (word.text == "if") {
      begin_branch();
    } else if (is_listed(word.text, " else elif ")) {
      next_branch();
    } else if (is_listed(word.text, " fi esac ")) {
      end_branch();
    } else if (word.text == "{") {
      doubts_->open(std::exchange(defines_function_, false) ? Block::function : Block::group);
    } else if (word.text == "}" && !doubts_->close(Block::group)) {
      doubts_->close(Block::function);
    }
  }

  void extend(Word& word, const jobfile::ShellPiece& piece) {
    const auto text = piece.text;
    const bool expands = piece.quoting == Quoting::none || piece.quoting == Quoting::expanding;
    if (piece.within == Within::substitution || piece.quoting == Quoting::ansi) {
      word.literal = false;
    } else if (!expands) {
      if (text != "'") word.text += text;
    } else if (text.starts_with('\\') && text.size() == 2) {
      const bool escapes = piece.quoting == Quoting::none || contains("$`\"\\", text.substr(1));
      word.text += text.substr(escapes ? 1 : 0);
    } else if (text.starts_with('$')) {
      expand(word, piece);
    } else if (text == "~" && word.text.empty() && piece.quoting == Quoting::none) {
      word.text = value_in(*environment_, "HOME");
    } else if (text != "\"" && (text != "'" || piece.quoting != Quoting::none)) {
      word.text += text;
    }
  }

  void expand(Word& word, const jobfile::ShellPiece& piece) {
    std::string name(piece.text.substr(1));
    if (name.empty()) {
      name = leading_name(script_.substr(piece.offset + 1));
      skip_until_ = piece.offset + 1 + name.size();
    } else if (name.starts_with('{') && name.ends_with('}')) {
      name = name.substr(1, name.size() - 2);
    }
    const auto fallback = name.find(":-");
    const auto variable = name.substr(0, fallback);
    auto value = value_of(variable);
    if (fallback != std::string_view::npos && !variables_.contains(variable) && value.value_or("").empty() &&
        !variable.starts_with("TRAINCTL_") && name.find_first_of("$`'\"\\") == std::string_view::npos) {
      value = name.substr(fallback + 2);
    }
    const bool splits = value && piece.quoting == Quoting::none && value->find_first_of(" \t\n") != std::string::npos;
    word.may_be_many = word.may_be_many || splits || contains(name, "[@]") || contains(name, "[*]") ||
                       script_.substr(piece.offset, 2) == "$@";
    const bool was_seen = value && !splits && word.text.size() + value->size() <= longest_expansion;
    // A script's arguments are not followed, and Slurm sets its variables only on the node.
    const bool is_settled = was_seen && !parse_integer(variable) && doubts_->is_settled(variable) &&
                            (!variable.starts_with("SLURM_") || environment_->contains(variable));
    const auto written = strf("${}", shorten(name, 40));
    if (!is_settled && word.text.empty() && word.literal) word.unknown_start = written;
    word.text += was_seen ? *value : written;
    word.literal = word.literal && is_settled;
    if (const auto own = leading_name(name);
        name.substr(own.size()).starts_with(":=") || name.substr(own.size()).starts_with('='))
      doubts_->doubt(own);
  }

  [[nodiscard]] std::optional<std::string> value_of(const std::string& name) const {
    if (const auto own = variables_.find(name); own != variables_.end()) return own->second;
    if (name == "PWD") return folders_.back().empty() ? std::nullopt : std::optional(folders_.back());
    const auto inherited = environment_->find(name);
    if (inherited == environment_->end() || (name.starts_with("TRAINCTL_") && !name.starts_with("TRAINCTL_SWEEP_")))
      return std::nullopt;
    return inherited->second;
  }

  void end_word() {
    if (!word_) return;
    ++parts_;
    word_->literal = word_->literal && jobfile::find_placeholders(word_->text).empty();
    if (!std::exchange(awaits_target_, false)) {
      words_.push_back(std::move(*word_));
      has_words_ = true;
      take_keyword();
    } else if (target_is_written_) {
      calls_.push_back({{{"tee"}, std::move(*word_)}, folders_.back()});
    }
    word_.reset();
  }

  /// A variable that is assigned twice, or by a loop, may have any value. `lasts` is false in a pipeline or in the
  /// background.
  void assign(const Word& word, bool lasts) {
    const auto name = assigned_by(word);
    const auto [place, fresh] = variables_.emplace(name, word.text.substr(name.size() + 1));
    if (!fresh || !word.literal) place->second.reset();
    lasts ? doubts_->settle(name) : doubts_->doubt(name);
  }

  /// A file such as a venv's `activate` leaves the variables alone that it does not name. Returns false where that
  /// cannot be told, as after a program that may have written the file.
  bool follow_sourced_file(const std::vector<Word>& words) {
    if (!*read_ || words.size() != 2 || !is_listed(words[0].text, " source . ") || !words[1].literal) return false;
    const auto is_sourcing = [](const Call& call) { return is_listed(call.words[0].text, " source . set "); };
    if (folders_.back().empty() || !std::ranges::all_of(calls_, is_sourcing)) return false;
    const auto file = (*read_)(path_from(folders_.back(), words[1].text));
    if (!file || file->text.size() > longest_sourced_file) return false;
    Doubts inner;
    const FileReader nothing;
    Splitter splitter(file->text, 0, folders_.back(), *environment_, nothing, inner);
    splitter.split();
    if (splitter.parts_ > most_parts || inner.changes().any_variable) return false;
    for (std::size_t at = 0; at < file->text.size(); ++at) {
      const auto name = leading_name(std::string_view(file->text).substr(at));
      const bool is_only_read = at > 0 && file->text[at - 1] == '$';
      if (!name.empty() && !is_only_read && name != "HOME" && name != "USER" && name != "PWD") doubts_->doubt(name);
      at += name.size();
    }
    return true;
  }

  void change_folder(const std::vector<Word>& words) {
    auto& folder = folders_.back();
    const bool known = words.size() == 2 && words[1].literal && words[1].text != "-";
    folder = known && (!folder.empty() || words[1].text.starts_with('/')) ? path_from(folder, words[1].text) : "";
    if (folder.size() > longest_expansion) folder.clear();
    // After `make && cd out`, the script is meant to be there; after `[ -d out ] && cd out`, it may not be.
    may_have_moved_ = is_under_test_;
    if (!moved_in_branch_.empty()) moved_in_branch_.back() = true;
  }

  /// Takes a keyword from the start of a command as soon as it is read, since it bears on the words that follow.
  void take_keyword() {
    if (words_.size() == 2 && words_[0].text == "function") {
      defines_function_ = true;
      words_.clear();
    } else if (words_.size() == 1) {
      follow_keyword(words_[0]);
      exports_ = exports_ || words_[0].text == "export";
      if (is_listed(words_[0].text, " if then else elif fi do done while until esac ! { } export ")) words_.clear();
    }
  }

  void end_call(bool next_is_piped_into, bool in_background = false) {
    end_word();
    has_words_ = false;
    const bool piped_into = std::exchange(piped_into_, next_is_piped_into);
    auto words = std::exchange(words_, {});
    // As in `export $(cat .env)`.
    const auto is_unnamed = [](const Word& word) { return !word.literal && assigned_by(word).empty(); };
    if (std::exchange(exports_, false) && std::ranges::any_of(words, is_unnamed)) doubts_->doubt_all();
    const auto program = std::ranges::find_if(words, [](const Word& word) { return assigned_by(word).empty(); });
    if (program == words.end()) {
      for (const auto& word : words) assign(word, !piped_into && !next_is_piped_into && !in_background);
      return;
    }
    decltype(Call::devices) devices;
    for (const char* variable : device_variables) {
      if (const auto own = variables_.find(variable); own != variables_.end()) devices[variable] = own->second;
    }
    for (auto word = words.begin(); word != program; ++word) {
      const auto variable = assigned_by(*word);
      if (!is_device_variable(variable)) continue;
      devices[variable] = word->literal ? std::optional(word->text.substr(variable.size() + 1)) : std::nullopt;
    }
    words.erase(words.begin(), program);
    if (!follow_sourced_file(words)) note_effects(words, *environment_, *doubts_);
    is_under_test_ = is_under_test_ || is_listed(words[0].text, " [ [[ test ");
    const auto& name = words[0].text;
    if ((name == "for" || name == "read") && words.size() > 1) {
      variables_[words[name == "for" ? 1 : words.size() - 1].text].reset();
    } else if (name == "cd" || name == "pushd" || name == "popd") {
      change_folder(words);
    } else {
      calls_.push_back({std::move(words), folders_.back(), piped_into, loops_ > 0, std::move(devices)});
    }
  }

  std::string_view script_;
  std::size_t argument_;
  std::vector<std::string> folders_;  ///< One for each open subshell.
  const Environment* environment_;
  const FileReader* read_;
  std::map<std::string, std::optional<std::string>>
      variables_;  ///< As last assigned; see `doubts_` for whether that holds.
  Doubts* doubts_;
  std::vector<bool> moved_in_branch_;  ///< For each open `if` or `case`: whether its present branch has a `cd`.
  bool is_under_test_ = false;         ///< What follows in this list of commands may not run, and the script go on.
  bool may_have_moved_ = false;
  bool defines_function_ = false;
  bool has_words_ = false;  ///< The command that is being read has a word or a keyword.
  bool exports_ = false;

  std::vector<Call> calls_;
  std::vector<Word> words_;
  std::optional<Word> word_;
  std::size_t skip_until_ = 0;  ///< The end of a variable's name.
  bool awaits_target_ = false;  ///< Of a redirection.
  bool target_is_written_ = false;
  bool piped_into_ = false;
  int loops_ = 0;
  std::size_t parts_ = 0;
};

}  // namespace

std::vector<Call> calls_in(const Command& command, const std::string& workdir, const Environment& environment,
                           const FileReader& read, bool follows_setup) {
  const auto script = jobfile::script_among(command);
  // With words after the script, the program gets those words, as "$@".
  if (script && *script + 2 >= command.words.size()) {
    const auto split = [&](Doubts& doubts) {
      if (follows_setup || environment.contains("BASH_ENV") ||
          (!command.shell && jobfile::read_shell_call(command.words, 0).reads_profile))
        doubts.doubt_all();
      return Splitter(command.words[*script], *script, workdir, environment, read, doubts).split();
    };
    Doubts first;
    auto calls = split(first);
    const auto& in_loops = first.changes_in_loops();
    if (in_loops.variables.empty() && !in_loops.any_variable) return calls;
    Doubts second(in_loops);
    return split(second);
  }
  Call call{.folder = workdir};
  for (const auto& text : command.words) {
    call.words.push_back({text, jobfile::find_placeholders(text).empty(), false, call.words.size()});
  }
  if (script) call.words[*script].text.clear();
  return {std::move(call)};
}

}  // namespace trainctl::settings
