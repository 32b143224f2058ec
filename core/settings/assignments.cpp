#include "settings/assignments.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.hpp"
#include "settings/python_source.hpp"

namespace trainctl::settings {
namespace {

using jobfile::LocatedValue;
using jobfile::Span;

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_values = 20'000;
constexpr std::size_t longest_key = 100;

bool is_in_key(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.'; }

/// Reads `key = value` under `[section]`, or `key: value` within `block { }`.
class AssignmentReader {
 public:
  AssignmentReader(std::string_view text, bool is_prototxt) : text_(text), is_prototxt_(is_prototxt) {}

  std::vector<LocatedValue> read() {
    while (at_ < text_.size() && found_.size() < max_values && open_.size() < max_depth) {
      const char c = text_[at_];
      if (c == '#' || c == ';') {
        skip_to("\n");
      } else if (c == '[' && open_.empty() && !is_prototxt_) {
        section_ = replace_all(trim(skip_to("]\n")), "[", "").substr(0, longest_key);
        skip_to("\n");
      } else if (is_in_key(c) || c == '"' || c == '\'') {
        read_assignment();
      } else {
        ++at_;
        if (c == '[' || c == '{') open("");
        if ((c == ']' || c == '}') && !open_.empty()) close();
      }
    }
    return std::move(found_);
  }

 private:
  std::string_view skip_to(std::string_view ends) {
    const auto start = at_;
    at_ = std::min(text_.find_first_of(ends, at_), text_.size());
    return text_.substr(start, at_ - start);
  }

  char next_after_blanks() {
    at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\n';
  }

  void open(std::string key) {
    if (open_.empty()) block_start_ = found_.size();
    open_.push_back(std::move(key));
  }

  void close() {
    open_.pop_back();
    if (!open_.empty() || !is_prototxt_) return;
    const auto block = std::span(found_).subspan(block_start_);
    const auto is_for_tests = [](const LocatedValue& value) {
      return value.path.back() == "phase" && (value.value == "TEST") != (std::ranges::count(value.path, "exclude") > 0);
    };
    if (std::ranges::none_of(block, is_for_tests)) return;
    for (auto& value : block) value.path.insert(value.path.begin(), "test");
  }

  void read_assignment() {
    const bool quoted = !is_in_key(text_[at_]);
    const auto start = at_;
    at_ = quoted
              ? end_of_string(text_, at_)
              : static_cast<std::size_t>(std::find_if_not(text_.begin() + at_, text_.end(), is_in_key) - text_.begin());
    const auto key = unquoted(text_.substr(start, at_ - start)).substr(0, longest_key);
    const bool assigns = next_after_blanks() == ':' || (next_after_blanks() == '=' && !is_prototxt_);
    if (assigns) ++at_;
    if (const char next = next_after_blanks(); next == '{' || (next == '[' && assigns)) {
      ++at_;
      open(key);
    } else if (assigns) {
      read_value(key, {start + (quoted ? 1 : 0), key.size()});
    }
  }

  void read_value(const std::string& key, Span key_at) {
    const auto start = at_;
    if (const char first = next_after_blanks(); first == '"' || first == '\'') {
      at_ = end_of_string(text_, at_);
    } else {
      skip_to(is_prototxt_ ? " \t#,}\n" : (open_.empty() ? "#\n" : "#,}]\n"));
    }
    const auto written = trim(text_.substr(start, at_ - start));
    LocatedValue value{.path = open_, .keys = {key_at}, .value = unquoted(written), .at = {start, written.size()}};
    value.in_braces = !is_prototxt_ && !open_.empty();
    value.path.insert(value.path.begin(), section_);
    value.path.push_back(key);
    std::erase(value.path, "");
    if (value.path.empty()) return;
    value.keys.resize(value.path.size(), key_at);
    found_.push_back(std::move(value));
  }

  std::string_view text_;
  bool is_prototxt_;
  std::size_t at_ = 0;
  std::string section_;
  std::vector<std::string> open_;
  std::size_t block_start_ = 0;  ///< The first value of the outermost open block.
  std::vector<LocatedValue> found_;
};

std::string worked_out(std::string_view expression) {
  std::int64_t product = 1;
  for (const auto& factor : split(expression, '*')) {
    const auto number = parse_integer(trim(factor));
    if (!number || __builtin_mul_overflow(product, *number, &product)) return unquoted(expression);
  }
  return std::to_string(product);
}

}  // namespace

std::vector<LocatedValue> locate_ini_values(std::string_view text) { return AssignmentReader(text, false).read(); }

std::vector<LocatedValue> locate_prototxt_values(std::string_view text) { return AssignmentReader(text, true).read(); }

std::vector<LocatedValue> locate_python_assignments(std::string_view text) {
  std::vector<LocatedValue> found;
  for (const auto& line : split(text, '\n')) {
    const auto code = std::string_view(line).substr(0, line.find('#'));
    const auto equals = code.find('=');
    if (equals == std::string_view::npos || !is_in_key(code[0]) || found.size() >= max_values) continue;
    const auto name = trim(code.substr(0, equals));
    if (!std::ranges::all_of(name, is_in_key)) continue;
    found.push_back({.path = {std::string(name)}, .keys = {{}}, .value = worked_out(trim(code.substr(equals + 1)))});
  }
  return found;
}

}  // namespace trainctl::settings
