// How much of a terminal's line text takes, whatever the user's locale is. All text here is UTF-8 without control
// characters, as `printable` returns it.
#pragma once

#include <string>
#include <string_view>

namespace trainctl::client {

/// The code point of one well-formed character.
char32_t code_point(std::string_view character);

/// Whether every byte is a printable ASCII character, and so one column.
bool is_plain(std::string_view text);

struct Extent {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

/// The longest start of `text` within `columns`. Marks stay with their letter, and an emoji's parts together.
Extent fitting(std::string_view text, std::size_t columns);

/// `text` at the same width, in characters that curses and every terminal measure alike: a composed emoji is its first
/// part. Call `use_utf8` first.
std::string simplified(std::string_view text);

/// Has the C library, and so curses, read text as UTF-8, if the machine has such a locale.
void use_utf8();

}  // namespace trainctl::client
