// A line of styled text that cannot outgrow its width or drive a terminal. `status` prints these, and `top` draws them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl::client {

enum class Style : std::uint8_t { plain, strong, faint, good, active, warning, bad };

class Line {
 public:
  struct Span {
    std::size_t end = 0;  ///< In `text`. It begins where the span before it ends.
    Style style = Style::plain;
  };

  explicit Line(std::size_t limit = SIZE_MAX) : limit_(limit) {}

  /// Adds any bytes, made printable. What is beyond `most` columns or the line's limit gives way to an ellipsis.
  Line& add(std::string_view text, Style style = Style::plain, std::size_t most = SIZE_MAX);
  Line& add(const Line& other);
  /// A bar of `columns`, filled to `fraction`.
  Line& add_bar(double fraction, std::size_t columns, Style style);
  /// Has the next text, if any comes, start at this column or later.
  Line& move_to(std::size_t column);
  /// Has the next text start `columns` further on, unless it is the first.
  Line& gap(std::size_t columns = 2) { return text_.empty() ? *this : move_to(width_ + columns); }
  void clear();

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// The columns left for the next text.
  [[nodiscard]] std::size_t room() const { return limit_ - next_; }

  /// With a newline, and with ANSI codes if `colour`.
  void append_to(std::string& output, bool colour) const;

 private:
  void put(std::string_view text, std::size_t columns, Style style);

  std::string text_;
  std::vector<Span> spans_;
  std::size_t limit_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

/// All of `text`, broken between words where it can be, in lines of `width` that start at the column `indent`.
std::vector<Line> wrapped(std::string_view text, Style style, std::size_t indent, std::size_t width);

}  // namespace trainctl::client
