#include "client/line.hpp"

#include <algorithm>
#include <array>

#include "client/characters.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {

void Line::put(std::string_view text, std::size_t columns, Style style) {
  const auto mark = [&](Style of) {
    if (spans_.empty() || spans_.back().style != of) spans_.push_back({0, of});
    spans_.back().end = text_.size();
  };
  if (next_ > width_) {
    text_.append(next_ - width_, ' ');
    mark(Style::plain);
  }
  text_ += text;
  mark(style);
  width_ = next_ += columns;
}

Line& Line::add(std::string_view text, Style style, std::size_t most) {
  most = std::min(most, room());
  if (text.empty() || most == 0) return *this;
  if (text.size() <= most && is_plain(text)) {
    put(text, text.size(), style);
    return *this;
  }
  std::string escaped;
  if (!is_plain(text)) text = escaped = printable(text);
  if (const auto all = fitting(text, most); all.bytes == text.size()) {
    put(text, all.columns, style);
    return *this;
  }
  const auto start = fitting(text, most - 1);
  const auto end = next_ + most;
  put(text.substr(0, start.bytes), start.columns, style);
  put("…", 1, style);
  return move_to(end);
}

Line& Line::add(const Line& other) {
  std::size_t begin = 0;
  for (const auto& [end, style] : other.spans_) {
    add(std::string_view(other.text_).substr(begin, end - begin), style);
    begin = end;
  }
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

void Line::clear() {
  text_.clear();
  spans_.clear();
  width_ = next_ = 0;
}

void Line::append_to(std::string& output, bool colour) const {
  static constexpr std::array<std::string_view, 7> codes{"",         "\x1b[1m",  "\x1b[2m", "\x1b[32m",
                                                         "\x1b[36m", "\x1b[33m", "\x1b[31m"};
  std::size_t begin = 0;
  for (const auto& [end, style] : spans_) {
    const bool is_styled = colour && style != Style::plain;
    if (is_styled) output += codes[static_cast<std::size_t>(style)];
    output.append(text_, begin, end - begin);
    if (is_styled) output += "\x1b[0m";
    begin = end;
  }
  output += '\n';
}

std::vector<Line> wrapped(std::string_view text, Style style, std::size_t indent, std::size_t width) {
  if (indent * 2 > width) indent = 0;
  const auto safe = printable(text);
  std::vector<Line> lines;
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
  return lines;
}

}  // namespace trainctl::client
