#include "jobfile/encoding.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include <boost/locale/encoding_utf.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// `bytes` begin with a byte-order mark.
std::string from_utf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) throw Invalid(0, "this UTF-16 file is cut short");
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (units[0] != u'\uFEFF') std::ranges::for_each(units, [](char16_t& unit) { unit = __builtin_bswap16(unit); });
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw Invalid(0, "this file is not valid UTF-16; save it as UTF-8");
  }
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
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(text);
  std::size_t start = 0;
  while (std::string_view(text).substr(start).starts_with(utf8_mark)) start += utf8_mark.size();
  text.erase(0, start);
  if (text.ends_with('\x1A')) text.pop_back();  // The end-of-file mark of some Windows tools.
  text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  // yaml-cpp takes an EOT byte for the end of its input.
  if (const auto at = text.find_first_of(std::string_view("\0\x04", 2)); at != std::string::npos) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, at), '\n');
    throw Invalid(static_cast<int>(line),
                  "this is not a text file: it holds a NUL or EOT byte (UTF-16 needs a byte-order mark)");
  }
  return text;
}

}  // namespace trainctl::jobfile
