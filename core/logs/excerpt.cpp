#include "logs/excerpt.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace trainctl::logs {
namespace {

constexpr std::uint32_t repeats_kept = 4;
constexpr int controls_of_binary = 2;
constexpr std::size_t most_lines = 300'000;

struct Piece {
  std::string_view text;
  std::uint64_t shape;
};

std::vector<Piece> text_lines(std::string_view bytes) {
  std::vector<Piece> lines;
  std::uint64_t shape = 0;
  int controls = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= bytes.size(); ++at) {
    const unsigned char c = at < bytes.size() ? bytes[at] : '\n';
    if (c >= ' ') {
      if (c < '0' || c > '9') shape = (shape * 131) + c;
    } else if (c == '\n' || c == '\r') {
      if (controls < controls_of_binary && at > start) lines.push_back({bytes.substr(start, at - start), shape});
      shape = 0;
      controls = 0;
      start = at + 1;
    } else if (c != '\t' && c != '\b' && c != '\x1b') {
      ++controls;
    }
  }
  return lines;
}

}  // namespace

std::string_view last_part(std::string_view bytes, std::size_t max_bytes, std::size_t max_lines) {
  const auto floor = bytes.size() - std::min(max_bytes, bytes.size());
  std::size_t start = floor;
  std::size_t lines = 0;
  for (auto at = bytes.size(); at > floor; --at) {
    if (bytes[at - 1] != '\n' && bytes[at - 1] != '\r') continue;
    if (++lines > max_lines) return bytes.substr(at);
    if (floor > 0 && at - floor < max_bytes / 2) start = at;
  }
  return bytes.substr(start);
}

std::string without_repeats(std::string_view bytes) {
  const auto lines = text_lines(last_part(bytes, bytes.size(), most_lines));
  struct Count {
    std::uint32_t all = 0;
    std::uint32_t seen = 0;
  };
  std::unordered_map<std::uint64_t, Count> counts;
  for (const auto& line : lines) ++counts[line.shape].all;
  std::string kept;
  for (const auto& line : lines) {
    auto& [all, seen] = counts[line.shape];
    ++seen;
    if (seen <= repeats_kept || all - seen < repeats_kept) kept.append(line.text) += '\n';
  }
  return kept;
}

}  // namespace trainctl::logs
