#include "jobfile/shell_scanner.hpp"

#include <algorithm>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::string_view word_breaks = " \t\n;&|()<>";
/// Nothing that is nested deeper than this is looked into, so no piece takes long.
constexpr std::size_t max_shell_depth = 16;

/// Just past the brace that closes the `${` at `at`.
std::size_t end_of_expansion(std::string_view text, std::size_t at) {
  for (int depth = 0; ++at < text.size();) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

/// Follows as much of bash's grammar as decides the quoting of each character.
class ShellScanner {
 public:
  explicit ShellScanner(std::string_view script) : script_(script), text_(script) {}

  void scan(const std::function<void(const ShellPiece&)>& visit) {
    while (at_ < script_.size()) {
      if (!bodies_.empty() && at_ >= bodies_.back().end) {
        leave_here_document();
        continue;
      }
      ShellPiece piece{.offset = at_,
                       .quoting = quoting(),
                       .within = within(),
                       .depth = depth(),
                       .in_arithmetic = stack_.back() == In::arithmetic};
      if (!take_syntax()) ++at_;
      piece.text = text_.substr(piece.offset, at_ - piece.offset);
      visit(piece);
    }
  }

 private:
  enum class In : std::uint8_t {
    commands,
    substitution,
    cases,
    backticks,
    arithmetic,
    double_quotes,
    single,
    ansi,
    here,
    quoted_here
  };

  struct HereDocument {
    std::string delimiter;
    bool quoted = false;
    bool strips_tabs = false;
  };
  struct Body {
    std::size_t end;     ///< Of the here-document's text.
    std::size_t resume;  ///< After the delimiter's line.
    std::size_t depth;
  };

  [[nodiscard]] Quoting quoting() const {
    switch (stack_.back()) {
      case In::commands:
      case In::substitution:
      case In::cases:
      case In::backticks: return Quoting::none;
      case In::single: return Quoting::single;
      case In::ansi: return Quoting::ansi;
      case In::quoted_here: return Quoting::verbatim;
      default: return Quoting::expanding;
    }
  }

  [[nodiscard]] ShellPiece::Within within() const {
    if (!bodies_.empty()) return ShellPiece::Within::here_document;
    const bool nested = stack_.size() > max_shell_depth || std::ranges::any_of(stack_, [](In in) {
                          return in == In::substitution || in == In::backticks || in == In::arithmetic;
                        });
    return nested ? ShellPiece::Within::substitution : ShellPiece::Within::script;
  }

  [[nodiscard]] std::size_t depth() const {
    const auto outermost = std::span(stack_).first(std::min(stack_.size(), max_shell_depth));
    return static_cast<std::size_t>(
        std::ranges::count_if(outermost, [](In in) { return in == In::substitution || in == In::backticks; }));
  }

  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  bool enter(std::string_view token, In context, std::size_t times = 1) {
    if (!take(token)) return false;
    stack_.insert(stack_.end(), times, context);
    return true;
  }

  bool leave(std::string_view token) {
    if (!take(token)) return false;
    if (stack_.size() > (bodies_.empty() ? 0 : bodies_.back().depth) + 1) stack_.pop_back();
    return true;
  }

  bool escape() {
    if (text_[at_] != '\\') return false;
    at_ += 2;
    return true;
  }

  bool expansion() {
    if (text_.substr(at_).starts_with("${")) {
      at_ = end_of_expansion(text_, at_);
      return true;
    }
    return escape() || enter("$((", In::arithmetic, 2) || enter("$(", In::substitution) || enter("`", In::backticks);
  }

  bool comment() {
    if (text_[at_] != '#' || (at_ > 0 && word_breaks.find(text_[at_ - 1]) == std::string_view::npos)) return false;
    at_ = std::min(text_.find('\n', at_), text_.size());
    return true;
  }

  /// Within `case`, a pattern's `)` closes nothing.
  bool case_keyword() {
    const auto rest = text_.substr(at_);
    if (!rest.starts_with("case ") && !rest.starts_with("esac")) return false;
    const auto before = text_.substr(0, text_.substr(0, at_).find_last_not_of(" \t") + 1);
    const bool starts_command = before.empty() || contains(";&|({\n", before.substr(before.size() - 1)) ||
                                before.ends_with("then") || before.ends_with("do") || before.ends_with("else");
    return starts_command && (enter("case ", In::cases) || (stack_.back() == In::cases && leave("esac")));
  }

  bool announce_here_document() {
    if (take("<<<")) return true;
    if (!take("<<")) return false;
    HereDocument document{.strips_tabs = take("-")};
    at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    for (char quote = 0; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (quote == 0 && word_breaks.find(c) != std::string_view::npos) break;
      if (c == quote || (quote == 0 && (c == '\'' || c == '"' || c == '\\'))) {
        quote = c == quote || c == '\\' ? '\0' : c;
        document.quoted = true;
      } else {
        document.delimiter += c;
      }
    }
    announced_.push_back(std::move(document));
    return true;
  }

  void enter_here_document() {
    if (announced_.empty()) return;
    const auto document = std::move(announced_.front());
    announced_.pop_front();
    Body body{text_.size(), text_.size(), stack_.size()};
    for (auto start = at_; start < text_.size() && bodies_.size() < max_shell_depth;) {
      const auto end = std::min(text_.find('\n', start), text_.size());
      auto line = text_.substr(start, end - start);
      while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (line == document.delimiter) {
        body = {start, end + 1, stack_.size()};
        break;
      }
      start = end + 1;
    }
    bodies_.push_back(body);
    text_ = script_.substr(0, body.end);
    stack_.push_back(document.quoted ? In::quoted_here : In::here);
  }

  void leave_here_document() {
    at_ = bodies_.back().resume;
    stack_.resize(std::min(stack_.size(), bodies_.back().depth));
    bodies_.pop_back();
    text_ = script_.substr(0, bodies_.empty() ? script_.size() : bodies_.back().end);
    enter_here_document();
  }

  bool command_syntax() {
    if (take("\n")) {
      enter_here_document();
      return true;
    }
    return enter("$'", In::ansi) || expansion() || enter("'", In::single) || enter("\"", In::double_quotes) ||
           enter("((", In::arithmetic, 2) || enter("<(", In::substitution) || enter(">(", In::substitution) ||
           enter("=(", In::substitution) || enter("(", In::commands) ||
           (stack_.back() <= In::substitution && leave(")")) || comment() || case_keyword() || announce_here_document();
  }

  /// Returns false where the next character is no syntax.
  bool take_syntax() {
    switch (stack_.back()) {
      case In::backticks: return leave("`") || command_syntax();
      case In::arithmetic: return expansion() || enter("(", In::arithmetic) || leave(")");
      case In::double_quotes: return leave("\"") || expansion();
      case In::single: return leave("'");
      case In::ansi: return leave("'") || escape();
      case In::here: return expansion();
      case In::quoted_here: return false;
      default: return command_syntax();
    }
  }

  std::string_view script_;
  std::string_view text_;  ///< The script, as far as the here-document that is being read goes.
  std::size_t at_ = 0;
  std::vector<In> stack_{In::commands};
  std::deque<HereDocument> announced_;
  std::vector<Body> bodies_;
};

}  // namespace

void scan_shell(std::string_view script, const std::function<void(const ShellPiece&)>& visit) {
  ShellScanner(script).scan(visit);
}

}  // namespace trainctl::jobfile
