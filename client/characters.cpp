#include "client/characters.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

#include "base/text.hpp"

namespace trainctl::client {
namespace {

constexpr std::array utf8_locales{"C.UTF-8", "en_US.UTF-8", "UTF-8"};

constexpr char32_t joiner = 0x200D;
constexpr char32_t as_emoji = 0xFE0F;

bool within(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }
bool is_pictograph(char32_t c) { return within(c, 0x203C, 0x2BFF) || within(c, 0x1F000, 0x1FAFF); }
bool is_skin_tone(char32_t c) { return within(c, 0x1F3FB, 0x1F3FF); }
bool is_flag_letter(char32_t c) { return within(c, 0x1F1E6, 0x1F1FF); }

/// Negative for a character that the C library does not know.
int library_width(char32_t c) {
  static const auto utf8 = [] {
    locale_t found{};
    for (const char* name : utf8_locales) {
      if (found == locale_t{}) found = ::newlocale(LC_CTYPE_MASK, name, locale_t{});
    }
    return found;
  }();
  if (utf8 == locale_t{}) return -1;
  const auto before = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(c));
  ::uselocale(before);
  return width;
}

std::size_t columns_of(char32_t c) {
  if (c < 0x300) return 1;
  if (const int width = library_width(c); width >= 0) return static_cast<std::size_t>(width);
  // By Unicode's blocks, for characters newer than the library and machines with no UTF-8 locale.
  if (c < 0x370 || within(c, 0x200B, joiner) || within(c, 0x20D0, 0x20FF) || within(c, 0xFE00, as_emoji)) return 0;
  const bool is_wide = within(c, 0x2E80, 0xA4CF) || within(c, 0xAC00, 0xD7A3) || within(c, 0xF900, 0xFAFF) ||
                       within(c, 0xFF01, 0xFF60) || within(c, 0x1F300, 0x1FAFF) || within(c, 0x20000, 0x3FFFF);
  return is_wide ? 2 : 1;
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
}

/// What a reader sees as the first character.
Extent first_cluster(std::string_view text) {
  const auto first = first_character(text);
  const char32_t base = code_point(first);
  Extent cluster{first.size(), columns_of(base)};
  for (char32_t last = base; cluster.bytes < text.size();) {
    const auto character = first_character(text.substr(cluster.bytes));
    const char32_t c = code_point(character);
    const bool makes_emoji = (c == as_emoji && (is_pictograph(base) || base <= '9' || base == U'©' || base == U'®')) ||
                             (is_flag_letter(base) && is_flag_letter(c) && cluster.bytes == first.size()) ||
                             (is_pictograph(base) && (is_skin_tone(c) || (last == joiner && is_pictograph(c))));
    if (!makes_emoji && columns_of(c) > 0) break;
    if (makes_emoji) cluster.columns = 2;
    cluster.bytes += character.size();
    last = c;
  }
  return cluster;
}

}  // namespace

char32_t code_point(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return first;
  char32_t c = first & (0x7FU >> character.size());
  for (const char byte : character.substr(1)) c = (c << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  return c;
}

bool is_plain(std::string_view text) {
  // With no early exit, so that the compiler takes many bytes at a time.
  unsigned char odd = 0;
  for (const char byte : text) odd |= static_cast<unsigned char>(static_cast<unsigned char>(byte - ' ') > '~' - ' ');
  return odd == 0;
}

Extent fitting(std::string_view text, std::size_t columns) {
  if (is_plain(text)) return {std::min(text.size(), columns), std::min(text.size(), columns)};
  Extent taken;
  while (taken.bytes < text.size()) {
    const auto cluster = first_cluster(text.substr(taken.bytes));
    if (taken.columns + cluster.columns > columns) break;
    taken.bytes += cluster.bytes;
    taken.columns += cluster.columns;
  }
  return taken;
}

std::string simplified(std::string_view text) {
  if (is_plain(text)) return std::string(text);
  std::string simple;
  while (!text.empty()) {
    const auto cluster = first_cluster(text);
    auto rest = text.substr(0, cluster.bytes);
    text.remove_prefix(cluster.bytes);
    std::size_t columns = 0;
    while (!rest.empty()) {
      const auto character = first_character(rest);
      const char32_t c = code_point(character);
      const bool is_later = rest.size() < cluster.bytes;
      if (c == joiner || c == as_emoji || (is_later && is_skin_tone(c))) break;
      const bool is_known = c < 0x80 || (MB_CUR_MAX > 1 && library_width(c) >= 0);
      simple += is_known ? std::string(character) : std::string(columns_of(c), '?');
      columns += columns_of(c);
      rest.remove_prefix(character.size());
    }
    simple.append(cluster.columns - std::min(columns, cluster.columns), ' ');
  }
  return simple;
}

void use_utf8() {
  for (const char* name : utf8_locales) {
    if (std::setlocale(LC_CTYPE, name) != nullptr) return;
  }
}

}  // namespace trainctl::client
