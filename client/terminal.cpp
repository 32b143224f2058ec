#include "client/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "client/characters.hpp"
#include "os/file.hpp"
#include "os/variables.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t usual_width = 80;

bool is_control(char32_t c) {
  const bool steers_line =
      c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return c < ' ' || (c >= 0x7F && c <= 0x9F) || steers_line;
}

/// `escape` is given each control character, and each byte that is not UTF-8.
std::string with_escapes(std::string_view text, std::string (*escape)(unsigned)) {
  if (is_plain(text)) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const auto length = utf8_length(text);
    const auto character = text.substr(0, std::max<std::size_t>(length, 1));
    const auto code = code_point(character);
    shown += length == 0 || is_control(code) ? escape(code) : character;
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace

void print_raw(std::string_view bytes) {
  if (os::write_all(STDOUT_FILENO, bytes) != bytes.size()) os::throw_errno("write the output");
}

void print_line(std::string_view line) { print_raw(std::string(line) + '\n'); }

void print_json(const Json& value) { print_json_text(to_display_json(value)); }

void print_json_text(const std::string& text) {
  // JSON itself escapes only what is below the space, so any such byte that is left is white space between values.
  print_line(with_escapes(
      text, [](unsigned c) { return c < ' ' ? std::string(1, static_cast<char>(c)) : strf("\\u{:04x}", c); }));
}

void print_result(bool as_json, const Json& value, std::string_view text) {
  as_json ? print_json(value) : print_raw(text);
}

void remark(std::string_view text) { os::write_all(STDERR_FILENO, strf("trainctl: {}\n", printable(text))); }

std::string printable(std::string_view text) {
  return with_escapes(text, [](unsigned c) -> std::string {
    if (c == '\n' || c == '\t') return c == '\n' ? "\\n" : "\\t";
    return c > 0xFF ? strf("\\u{:04x}", c) : strf("\\x{:02x}", c);
  });
}

std::size_t width_of(std::string_view text) { return fitting(text, SIZE_MAX).columns; }

bool prints_to_terminal() { return ::isatty(STDOUT_FILENO) == 1; }

std::optional<std::size_t> terminal_width() {
  if (const auto columns = parse_integer(os::variable("COLUMNS")); columns && *columns > 0) {
    return static_cast<std::size_t>(*columns);
  }
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col == 0 ? usual_width : size.ws_col;
}

bool wants_colour() {
  return os::variable("NO_COLOR").empty() && os::variable("TERM") != "dumb" && prints_to_terminal();
}

}  // namespace trainctl::client
