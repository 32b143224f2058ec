// A line of styled text that cannot outgrow its width or drive a terminal. `status` prints these, and `top` draws them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl::client {

enum class Style : std::uint8_t { plain, strong, faint, good, active, warning, bad };

/// The blanks between two columns of a table.
constexpr std::size_t gutter = 2;

class Line {
 public:
  struct Span {
    std::string text;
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
  /// Has the next text start `columns` further on, unless the line is empty.
  Line& gap(std::size_t columns = 2) { return spans_.empty() ? *this : move_to(width_ + columns); }

  /// With ANSI codes for the styles if `colour`.
  [[nodiscard]] std::string text(bool colour = false) const;
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// The columns left for the next text.
  [[nodiscard]] std::size_t room() const { return limit_ - next_; }

 private:
  void put(std::string_view text, std::size_t columns, Style style);

  std::vector<Span> spans_;
  std::size_t limit_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

/// Adds all of `text`, broken between words where possible, as lines of `width` that start at the column `indent`.
void add_wrapped(std::vector<Line>& lines, std::string_view text, Style style, std::size_t indent, std::size_t width);

/// Rows of equally many cells, in aligned columns. Safe to print.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace trainctl::client
