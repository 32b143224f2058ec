#include "config/placeholders.hpp"

#include <array>

namespace trainctl::config {
namespace {

constexpr auto known = std::to_array<std::string_view>(
    {"batch_size", "grad_accum", "workers", "precision", "device", "checkpoint", "job_id", "attempt", "name"});

/// The name of the placeholder that starts at `at`, or "".
std::string_view name_at(std::string_view text, std::size_t at) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return {};
  const auto rest = text.substr(at + 1);
  for (const auto name : known) {
    if (rest.starts_with(name) && rest.substr(name.size()).starts_with('}')) return name;
  }
  return {};
}

}  // namespace

std::vector<Placeholder> find_placeholders(std::string_view text) {
  std::vector<Placeholder> found;
  for (auto at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    if (const auto name = name_at(text, at); !name.empty()) found.push_back({at, std::string(name)});
  }
  return found;
}

std::vector<Placeholder> find_shell_placeholders(std::string_view script) {
  std::vector<Placeholder> found;
  scan_shell(script, [&](const ShellPiece& piece) {
    const auto name = name_at(script, piece.offset);
    if (!name.empty()) found.push_back({piece.offset, std::string(name), piece.quoting});
  });
  return found;
}

}  // namespace trainctl::config
