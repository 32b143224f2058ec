#include "logs/clean.hpp"

#include <algorithm>

namespace trainctl::logs {
namespace {

constexpr std::size_t longest_line = 8000;

/// The length of the terminal escape sequence that `text` starts with.
std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b[")) return std::min(text.find_first_not_of("0123456789:;<=>? !", 2), text.size() - 1) + 1;
  if (text.starts_with("\x1b]")) return std::min(text.find_first_of("\a\x1b", 2), text.size());
  return std::min<std::size_t>(2, text.size());
}

void append_visible(std::string& text, std::string_view raw) {
  while (!raw.empty()) {
    const auto control = std::ranges::find_if(raw, [](unsigned char c) { return c < ' ' || c == 0x7F; });
    const auto plain = static_cast<std::size_t>(control - raw.begin());
    text.append(raw.substr(0, plain));
    raw.remove_prefix(plain);
    if (raw.starts_with('\t')) text += ' ';
    if (!raw.empty()) raw.remove_prefix(raw[0] == '\x1b' ? escape_length(raw) : 1);
  }
}

std::string clean(std::string_view raw) {
  std::string text;
  if (raw.size() > longest_line) {
    append_visible(text, raw.substr(0, longest_line / 2));
    text += "…";
    raw.remove_prefix(raw.size() - (longest_line / 2));
  }
  append_visible(text, raw);
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

/// Where a tqdm bar ends, which has no newline of its own; the text's size if it has no bar.
std::size_t end_of_bar(const std::string& text) {
  for (const std::string_view rate : {"it/s", "s/it", "B/s"}) {
    const auto at = text.find(rate);
    if (at == std::string::npos) continue;
    const auto opening = text.rfind('[', at);
    if (opening == std::string::npos || text.find('<', opening) > at) continue;
    return std::min(text.find(']', at), text.size() - 1) + 1;
  }
  return text.size();
}

}  // namespace

std::vector<std::string> split_and_clean(std::string_view bytes) {
  std::vector<std::string> pieces;
  while (!bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    const auto length = static_cast<std::size_t>(end - bytes.begin());
    auto text = clean(bytes.substr(0, length));
    bytes.remove_prefix(std::min(length + 1, bytes.size()));
    if (const auto cut = end_of_bar(text); cut < text.size()) {
      pieces.push_back(text.substr(0, cut));
      text.erase(0, cut);
    }
    if (!text.empty()) pieces.push_back(std::move(text));
  }
  return pieces;
}

}  // namespace trainctl::logs
