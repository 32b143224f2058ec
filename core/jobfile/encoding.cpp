#include "jobfile/encoding.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "jobfile/node.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

void append_utf8(std::string& text, std::uint32_t code) {
  const int extra = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  constexpr std::array<std::uint32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead.at(extra) | (code >> (6 * extra)));
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

std::string from_utf16(std::string_view bytes, std::size_t high_byte) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    return (static_cast<unsigned char>(bytes[at + high_byte]) << 8U) |
           static_cast<unsigned char>(bytes[at + 1 - high_byte]);
  };
  if (bytes.size() % 2 != 0) throw Invalid(0, "this UTF-16 file is cut short");
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    auto code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 2 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code - 0xD800) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::optional<std::string> read_document(const std::string& path) {
  const auto unreadable = [&] {
    return Error(Fault::bad_file, strf("{}: cannot be read: {}", path, std::strerror(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 4096> block{};
  while (const auto count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (text.size() > mib) throw Error(Fault::bad_file, strf("{}: the file is over the limit of 1 MiB", path));
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return text;
}

std::string normalize_text(std::string text) {
  if (text.size() >= 2) {
    if (text.starts_with("\xFF\xFE") || (text[0] != '\0' && text[1] == '\0')) {
      text = from_utf16(text, 1);
    } else if (text.starts_with("\xFE\xFF") || (text[0] == '\0' && text[1] != '\0')) {
      text = from_utf16(text, 0);
    }
  }
  std::size_t start = 0;
  while (std::string_view(text).substr(start).starts_with(utf8_mark)) start += utf8_mark.size();
  text.erase(0, start);
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark of some Windows tools.
  text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  // yaml-cpp takes the second of these for the end of its input.
  if (const auto at = text.find_first_of(std::string_view("\0\x04", 2)); at != std::string::npos) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, at), '\n');
    throw Invalid(static_cast<int>(line), "this is not a text file: it holds a NUL or EOT byte");
  }
  return text;
}

}  // namespace trainctl::jobfile
