#include "knobs/calls.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "config/placeholders.hpp"
#include "model/text.hpp"

namespace trainctl::knobs {
namespace {

using config::Quoting;
using Within = config::ShellPiece::Within;

constexpr std::size_t longest_expansion = 4096;
/// Each word and subshell may hold an expansion, and is copied several times.
constexpr std::size_t most_parts = 4000;

/// The name that a word such as `A=1` assigns to, or "".
std::string assigned_by(const Word& word) {
  const auto name = word.text.substr(0, word.text.find('='));
  return name.size() < word.text.size() && std::ranges::all_of(name, is_in_name) ? name : "";
}

class Splitter {
 public:
  Splitter(std::string_view script, std::size_t argument, std::string workdir, const Environment& environment)
      : script_(script), argument_(argument), folders_{std::move(workdir)}, environment_(&environment) {}

  std::vector<Call> split() {
    config::scan_shell(script_, [this](const config::ShellPiece& piece) {
      if (parts_ <= most_parts) take(piece);
    });
    if (parts_ <= most_parts) end_call(false);
    return std::move(calls_);
  }

 private:
  void take(const config::ShellPiece& piece) {
    if (piece.within == Within::here_document || piece.text == "\\\n") return;
    if (piece.within == Within::script && piece.quoting == Quoting::none && piece.offset >= skip_until_ &&
        separate(piece)) {
      return;
    }
    if (!word_) word_ = {.argument = argument_, .at = config::Span{piece.offset, 0}};
    const auto start = word_->at.value_or(config::Span{}).offset;
    word_->at = {start, piece.offset + piece.text.size() - start};
    if (piece.offset >= skip_until_) extend(*word_, piece);
  }

  /// Deals with an unquoted piece that is no part of a word.
  bool separate(const config::ShellPiece& piece) {
    const auto text = piece.text;
    const auto before = piece.offset == 0 ? ' ' : script_[piece.offset - 1];
    const auto after = script_.substr(piece.offset + text.size(), 1);
    if (text == "<" || text == ">" || text.starts_with("<<") || (text == "&" && after == ">")) {
      if (word_ && parse_integer(word_->text)) word_.reset();
      end_word();
      // A here-document's delimiter is part of its piece.
      awaits_target_ = text.size() == 1 || text == "<<<";
      target_is_written_ = text == ">";
    } else if (text == " " || text == "\t" || text == "case " || (text.starts_with('#') && !word_)) {
      end_word();
    } else if (text.size() != 1 || !contains(";&|\n()", text)) {
      return false;
    } else if (!awaits_target_ || word_) {
      const bool pipes = text == "|" && before != '|' && after != "|";
      end_call(pipes || (piped_into_ && words_.empty() && !word_));
      if (text == "(" && ++parts_ <= most_parts) folders_.push_back(folders_.back());
      if (text == ")" && folders_.size() > 1) folders_.pop_back();
    }
    return true;
  }

  void extend(Word& word, const config::ShellPiece& piece) {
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

  void expand(Word& word, const config::ShellPiece& piece) {
    auto name = piece.text.substr(1);
    if (name.empty()) {
      const auto rest = script_.substr(piece.offset + 1);
      name = rest.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(rest, is_in_name) - rest.begin()));
      skip_until_ = piece.offset + 1 + name.size();
    } else if (name.starts_with('{') && name.ends_with('}')) {
      name = name.substr(1, name.size() - 2);
    }
    const auto fallback = name.find(":-");
    const std::string variable(name.substr(0, fallback));
    auto value = value_of(variable);
    if (fallback != std::string_view::npos && !variables_.contains(variable) && value.value_or("").empty() &&
        !variable.starts_with("TRAINCTL_") && name.find_first_of("$`'\"\\") == std::string_view::npos) {
      value = name.substr(fallback + 2);
    }
    const bool splits = value && piece.quoting == Quoting::none && value->find_first_of(" \t\n") != std::string::npos;
    word.may_be_many = word.may_be_many || splits || contains(name, "[@]") || contains(name, "[*]") ||
                       script_.substr(piece.offset, 2) == "$@";
    const bool known = value && !splits && word.text.size() + value->size() <= longest_expansion;
    word.text += known ? *value : strf("${}", shorten(name, 40));
    word.literal = word.literal && known;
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
    word_->literal = word_->literal && config::find_placeholders(word_->text).empty();
    if (!std::exchange(awaits_target_, false)) {
      words_.push_back(std::move(*word_));
    } else if (target_is_written_) {
      calls_.push_back({{{"tee"}, std::move(*word_)}, folders_.back()});
    }
    word_.reset();
  }

  /// A variable that is assigned twice, or by a loop, may have any value.
  void assign(const Word& word) {
    const auto name = assigned_by(word);
    const auto [place, fresh] = variables_.emplace(name, word.text.substr(name.size() + 1));
    if (!fresh || !word.literal) place->second.reset();
  }

  void end_call(bool next_is_piped_into) {
    end_word();
    const bool piped_into = std::exchange(piped_into_, next_is_piped_into);
    auto words = std::exchange(words_, {});
    const auto is_keyword = [](const Word& word) {
      return contains(" if then else elif fi do done while until esac ! { } export ", strf(" {} ", word.text));
    };
    const auto first = std::ranges::find_if_not(words, is_keyword);
    for (auto word = words.begin(); word != first; ++word) {
      if (word->text == "while" || word->text == "until") ++loops_;
      if (word->text == "done") --loops_;
    }
    if (first != words.end() && first->text == "for") ++loops_;
    words.erase(words.begin(), first);
    const auto program = std::ranges::find_if(words, [](const Word& word) { return assigned_by(word).empty(); });
    if (program == words.end()) {
      for (const auto& word : words) assign(word);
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
    const auto& name = words[0].text;
    if ((name == "for" || name == "read") && words.size() > 1) {
      variables_[words[name == "for" ? 1 : words.size() - 1].text].reset();
    } else if (name == "cd" || name == "pushd" || name == "popd") {
      auto& folder = folders_.back();
      const bool known = words.size() == 2 && words[1].literal && words[1].text != "-";
      folder = known && (!folder.empty() || words[1].text.starts_with('/')) ? path_from(folder, words[1].text) : "";
      if (folder.size() > longest_expansion) folder.clear();
    } else {
      calls_.push_back({std::move(words), folders_.back(), piped_into, loops_ > 0, std::move(devices)});
    }
  }

  std::string_view script_;
  std::size_t argument_;
  std::vector<std::string> folders_;  ///< One for each open subshell.
  const Environment* environment_;
  std::map<std::string, std::optional<std::string>> variables_;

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

std::optional<std::size_t> script_among(const Command& command) {
  if (command.shell) return 0;
  const auto& words = command.words;
  if (!contains(" sh bash dash zsh ", strf(" {} ", base_name(words.at(0))))) return std::nullopt;
  for (std::size_t i = 1; i + 1 < words.size() && !words[i].ends_with(".sh"); ++i) {
    if (words[i].starts_with('-') && !words[i].starts_with("--") && words[i].ends_with('c')) return i + 1;
  }
  return std::nullopt;
}

std::vector<Call> calls_in(const Command& command, const std::string& workdir, const Environment& environment) {
  const auto script = script_among(command);
  // With words after the script, it is those that the program gets, as "$@".
  if (script && *script + 2 >= command.words.size()) {
    return Splitter(command.words[*script], *script, workdir, environment).split();
  }
  Call call{.folder = workdir};
  for (const auto& text : command.words) {
    call.words.push_back({text, config::find_placeholders(text).empty(), false, call.words.size()});
  }
  if (script) call.words[*script].text.clear();
  return {std::move(call)};
}

}  // namespace trainctl::knobs
