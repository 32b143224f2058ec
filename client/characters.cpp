#include "client/characters.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <utility>

#include <utf8proc.h>

namespace trainctl::client {
namespace {

constexpr utf8proc_int32_t joiner = 0x200D;
constexpr utf8proc_int32_t as_emoji = 0xFE0F;

/// Removes the first character from `text`. A byte that is not UTF-8 counts as a character.
utf8proc_int32_t take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  if (length <= 0) code = static_cast<unsigned char>(text[0]);
  text.remove_prefix(length <= 0 ? 1 : static_cast<std::size_t>(length));
  return code;
}

std::size_t columns_of(utf8proc_int32_t code) { return static_cast<std::size_t>(utf8proc_charwidth(code)); }

/// What a reader sees as the first character. It is as wide as its first part, unless it makes an emoji.
Extent first_cluster(std::string_view text) {
  auto rest = text;
  auto last = take_character(rest);
  Extent cluster{text.size() - rest.size(), columns_of(last)};
  for (utf8proc_int32_t state = 0; !rest.empty();) {
    const auto code = take_character(rest);
    if (utf8proc_grapheme_break_stateful(std::exchange(last, code), code, &state)) break;
    const bool is_flag = utf8proc_get_property(code)->boundclass == UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR;
    cluster = {text.size() - rest.size(), code == as_emoji || is_flag ? 2 : cluster.columns};
  }
  return cluster;
}

}  // namespace

char32_t code_point(std::string_view character) { return static_cast<char32_t>(take_character(character)); }

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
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
  std::string simple;
  while (!text.empty()) {
    const auto cluster = first_cluster(text);
    auto rest = text.substr(0, cluster.bytes);
    text.remove_prefix(cluster.bytes);
    std::size_t columns = 0;
    while (!rest.empty()) {
      const auto before = rest;
      const auto code = take_character(rest);
      const int known = code < 0x80 ? 1 : ::wcwidth(static_cast<wchar_t>(code));
      const auto width = known < 0 ? columns_of(code) : static_cast<std::size_t>(known);
      if (code == joiner || code == as_emoji || columns + width > cluster.columns) break;
      simple += known < 0 ? std::string(width, '?') : std::string(before.substr(0, before.size() - rest.size()));
      columns += width;
    }
    simple.append(cluster.columns - std::min(columns, cluster.columns), ' ');
  }
  return simple;
}

void use_utf8() {
  for (const char* name : {"C.UTF-8", "en_US.UTF-8", "UTF-8"}) {
    if (std::setlocale(LC_CTYPE, name) != nullptr) return;
  }
}

}  // namespace trainctl::client
