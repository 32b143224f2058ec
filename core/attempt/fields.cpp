#include "attempt/fields.hpp"

#include <stdexcept>

#include "os/escaping.hpp"
#include "os/file.hpp"

namespace trainctl::attempt {
namespace {

constexpr std::string_view version_line = "version=1";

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
    if (line != version_line) fields.add(line.substr(0, equals), os::unescaped(line.substr(equals + 1)));
  }
  throw std::runtime_error("it is cut short");
}

std::string Fields::serialize() const {
  std::string text = std::string(version_line) + "\n";
  for (const auto& [key, value] : entries_) {
    text.append(key).append("=");
    os::append_escaped(text, value);
    text += '\n';
  }
  return text + ".\n";
}

void Fields::add_number(std::string_view key, std::optional<std::int64_t> value) {
  if (value) add(key, std::to_string(*value));
}

std::vector<std::string> Fields::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : entries_) {
    if (name == key) values.push_back(value);
  }
  return values;
}

std::string Fields::text(std::string_view key) const {
  const auto values = all(key);
  return values.empty() ? "" : values[0];
}

std::optional<std::int64_t> Fields::number(std::string_view key) const { return os::to_number(text(key)); }

}  // namespace trainctl::attempt
