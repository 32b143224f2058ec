#include "client/line.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "client/characters.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {

void Line::put(std::string_view text, std::size_t columns, Style style) {
  if (const auto blanks = next_ - width_; blanks > 0) {
    next_ = width_;
    put(std::string(blanks, ' '), blanks, Style::plain);
  }
  if (spans_.empty() || spans_.back().style != style) spans_.push_back({"", style});
  spans_.back().text += text;
  width_ = next_ += columns;
}

Line& Line::add(std::string_view text, Style style, std::size_t most) {
  most = std::min(most, room());
  if (text.empty() || most == 0) return *this;
  const auto safe = printable(text);
  const bool is_cut = fitting(safe, most).bytes < safe.size();
  const auto shown = fitting(safe, is_cut ? most - 1 : most);
  const auto end = next_ + most;
  put(safe.substr(0, shown.bytes) + (is_cut ? "…" : ""), shown.columns + (is_cut ? 1 : 0), style);
  return is_cut ? move_to(end) : *this;
}

Line& Line::add(const Line& other) {
  for (const auto& [text, style] : other.spans_) add(text, style);
  return *this;
}

Line& Line::add_bar(double fraction, std::size_t columns, Style style) {
  columns = std::min(columns, room());
  const auto filled = static_cast<std::size_t>((fraction > 0 ? std::min(fraction, 1.0) : 0) * double(columns));
  for (std::size_t i = 0; i < columns; ++i) put(i < filled ? "█" : "░", 1, i < filled ? style : Style::faint);
  return *this;
}

Line& Line::move_to(std::size_t column) {
  next_ = std::clamp(column, next_, limit_);
  return *this;
}

std::string Line::text(bool colour) const {
  static constexpr std::array<int, 7> codes{0, 1, 2, 32, 36, 33, 31};
  std::string output;
  for (const auto& [text, style] : spans_) {
    const int code = colour ? codes[static_cast<std::size_t>(style)] : 0;
    output += code == 0 ? text : strf("\x1b[{}m{}\x1b[0m", code, text);
  }
  return output;
}

void add_wrapped(std::vector<Line>& lines, std::string_view text, Style style, std::size_t indent, std::size_t width) {
  if (indent * 2 > width) indent = 0;
  const auto safe = printable(text);
  for (std::string_view rest = safe; !rest.empty();) {
    auto length = fitting(rest, width - indent).bytes;
    // A wide character in a line of one column.
    if (length == 0) length = std::max<std::size_t>(fitting(rest, 2).bytes, 1);
    if (const auto blank = rest.rfind(' ', length); length < rest.size() && blank <= length && blank > length / 2) {
      length = blank;
    }
    lines.emplace_back(width).move_to(indent).add(rest.substr(0, length), style);
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', length), rest.size()));
  }
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<Line> lines(rows.size());
  for (std::size_t column = 0; !rows.empty() && column < rows[0].size(); ++column) {
    const auto start = column == 0 ? 0 : std::ranges::max_element(lines, {}, &Line::width)->width() + 2;
    for (std::size_t i = 0; i < rows.size(); ++i) lines[i].move_to(start).add(rows[i].at(column));
  }
  std::string text;
  for (const auto& line : lines) text += line.text() + '\n';
  return text;
}

}  // namespace trainctl::client
