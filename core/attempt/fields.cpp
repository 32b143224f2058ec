#include "attempt/fields.hpp"

#include <stdexcept>

#include "base/text.hpp"
#include "os/file.hpp"

namespace trainctl::attempt {
namespace {

constexpr std::string_view version_line = "version=1";

std::string unescaped(std::string_view line) {
  std::string bytes;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    if (escaped) ++at;
    bytes += escaped && line[at] == 'n' ? '\n' : line[at];
  }
  return bytes;
}

}  // namespace

Fields Fields::parse(std::string_view text) {
  const auto lines = os::pieces(text, "\n");
  if (lines.empty() || !lines[0].starts_with("version=")) throw std::runtime_error("it is damaged");
  if (lines[0] != version_line) throw std::runtime_error("it was written by a later version of trainctl");
  Fields fields;
  for (const auto line : lines) {
    if (line == ".") return fields;
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) break;
    if (line != version_line) fields.add(line.substr(0, equals), unescaped(line.substr(equals + 1)));
  }
  throw std::runtime_error("it is cut short");
}

std::string Fields::serialize() const {
  std::string text = std::string(version_line) + "\n";
  for (const auto& [key, value] : entries_)
    text.append(key).append("=").append(replace_all(replace_all(value, "\\", "\\\\"), "\n", "\\n")).append("\n");
  return text + ".\n";
}

std::vector<std::string> Fields::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : entries_) {
    if (name == key) values.push_back(value);
  }
  return values;
}

}  // namespace trainctl::attempt
