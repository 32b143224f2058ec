#include "client/top/log_tail.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "logs/clean.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t longest_piece = 2000;
/// tqdm prints this to go back to an outer bar.
constexpr std::string_view cursor_up = "\x1b[A";

std::string cleaned(std::string_view piece) { return join(logs::split_and_clean(piece), " "); }

}  // namespace

void LogTail::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    const auto length = static_cast<std::size_t>(end - bytes.begin());
    piece_ += bytes.substr(0, std::min(length, longest_piece - piece_.size()));
    if (end == bytes.end()) return;
    bytes.remove_prefix(length + 1);
    finish_piece();
    if (*end == '\n' && ++cursor_ == lines_.size()) lines_.emplace_back();
    if (lines_.size() > most_lines) {
      lines_.pop_front();
      --cursor_;
    }
  }
}

void LogTail::finish_piece() {
  if (auto text = cleaned(piece_); !text.empty()) lines_[cursor_] = std::move(text);
  for (auto at = piece_.find(cursor_up); at != std::string::npos && cursor_ > 0; at = piece_.find(cursor_up, at + 1)) {
    --cursor_;
  }
  piece_.clear();
}

std::vector<std::string> LogTail::lines() const {
  std::vector<std::string> shown(lines_.begin(), lines_.end());
  if (auto text = cleaned(piece_); !text.empty()) shown[cursor_] = std::move(text);
  while (!shown.empty() && shown.back().empty()) shown.pop_back();
  return shown;
}

}  // namespace trainctl::client
