#include <algorithm>

// toml++'s assertions fail on some broken files, and without them it would assume that they hold.
#define TOML_ASSERT(condition) static_cast<void>(0)
#undef NDEBUG
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "base/text.hpp"
#include "settings/assignments.hpp"
#include "settings/python_source.hpp"

namespace trainctl::settings {
namespace {

/// toml++ sets no limit to the parts of a dotted key, and recurses once for each.
bool has_endless_key(std::string_view text) {
  int dots = 0;
  return std::ranges::any_of(
      text, [&](char c) { return (dots = c == '\n' || c == ',' ? 0 : dots + (c == '.' ? 1 : 0)) > 500; });
}

class TomlLocator {
 public:
  explicit TomlLocator(std::string_view text) : text_(text) {
    for (std::size_t at = 0; at < text.size(); at += std::max<std::size_t>(utf8_length(text.substr(at)), 1)) {
      characters_.push_back(at);
      if (text[at] == '\n') lines_.push_back(characters_.size());
    }
    characters_.push_back(text.size());
  }

  /// `place` has the keys that lead to the node.
  void visit(const toml::node& node, jobfile::LocatedValue place) {
    if (place.path.size() > 32 || found.size() >= 20'000) return;
    if (const auto* table = node.as_table()) {
      for (const auto& [key, child] : *table) {
        auto inner = place;
        const auto written = span_of(key.source());
        inner.in_braces = place.in_braces || table->is_inline();
        inner.path.emplace_back(key.str().substr(0, 100));
        inner.keys.push_back({written.offset + (written.length > key.length() ? 1 : 0), key.length()});
        visit(child, std::move(inner));
      }
    } else if (const auto* array = node.as_array()) {
      for (const auto& element : *array) {
        if (!element.is_value()) visit(element, place);
      }
    } else {
      place.at = span_of(node.source());
      place.value = unquoted(text_.substr(place.at.offset, place.at.length));
      found.push_back(std::move(place));
    }
  }

  std::vector<jobfile::LocatedValue> found;

 private:
  /// toml++ counts lines and characters, from 1.
  [[nodiscard]] std::size_t offset_of(toml::source_position position) const {
    const auto line = lines_[std::clamp<std::size_t>(position.line, 1, lines_.size()) - 1];
    return characters_[std::min(line + position.column - 1, characters_.size() - 1)];
  }

  [[nodiscard]] jobfile::Span span_of(const toml::source_region& region) const {
    const auto start = offset_of(region.begin);
    return {start, trim(text_.substr(start, std::max(offset_of(region.end), start) - start)).size()};
  }

  std::string_view text_;
  std::vector<std::size_t> characters_;  ///< The offset of each character.
  std::vector<std::size_t> lines_{0};    ///< The index of each line's first character.
};

}  // namespace

std::vector<jobfile::LocatedValue> locate_toml_values(std::string_view text) try {
  if (has_endless_key(text)) return {};
  TomlLocator locator(text);
  locator.visit(toml::parse(text), {});
  std::ranges::sort(locator.found, {}, [](const auto& value) { return value.at.offset; });
  return std::move(locator.found);
} catch (const toml::parse_error&) {
  return {};
}

}  // namespace trainctl::settings
