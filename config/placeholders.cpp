#include "config/placeholders.hpp"

#include <algorithm>

namespace trainctl::config {
namespace {

/// The name of the placeholder that starts at `at`, or "".
std::string_view name_at(std::string_view text, std::size_t at, const std::vector<std::string>& names) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return {};
  const auto rest = text.substr(at + 1);
  const auto end = std::ranges::find_if(rest, [](char c) { return c == '{' || c == '}'; });
  if (end == rest.end() || *end != '}') return {};
  const std::string_view name(rest.begin(), end);
  return std::ranges::find(names, name) == names.end() ? "" : name;
}

}  // namespace

const std::vector<std::string>& standard_placeholders() {
  static const std::vector<std::string> names{"batch_size", "grad_accum", "workers", "precision", "device",
                                              "checkpoint", "job_id",     "attempt", "name"};
  return names;
}

std::vector<Placeholder> find_placeholders(std::string_view text, const std::vector<std::string>& names) {
  std::vector<Placeholder> found;
  for (auto at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    if (const auto name = name_at(text, at, names); !name.empty()) found.push_back({at, std::string(name)});
  }
  return found;
}

std::vector<Placeholder> find_shell_placeholders(std::string_view script, const std::vector<std::string>& names) {
  std::vector<Placeholder> found;
  scan_shell(script, [&](const ShellPiece& piece) {
    const auto name = name_at(script, piece.offset, names);
    if (!name.empty()) found.push_back({piece.offset, std::string(name), piece.quoting});
  });
  return found;
}

}  // namespace trainctl::config
