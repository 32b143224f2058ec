#include "settings/assignments.hpp"

#include <algorithm>
#include <span>

#include <re2/re2.h>

#include "base/text.hpp"
#include "settings/python_source.hpp"

namespace trainctl::settings {
namespace {

using jobfile::LocatedValue;
using re2::StringPiece;

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_values = 20'000;
constexpr std::size_t longest_key = 100;

std::string key_named(StringPiece name) { return std::string(trim({name.data(), name.size()}).substr(0, longest_key)); }

/// `key` and `value` are parts of `text`, and `path` has the sections or blocks around them.
LocatedValue located(std::string_view text, std::vector<std::string> path, StringPiece key, StringPiece value) {
  const auto offset_of = [&](StringPiece part) { return static_cast<std::size_t>(part.data() - text.data()); };
  const auto written = trim({value.data(), value.size()});
  std::erase(path, "");
  path.push_back(key_named(key));
  std::vector<jobfile::Span> keys(path.size(), {offset_of(key), path.back().size()});
  return {std::move(path), std::move(keys), unquoted(written), {offset_of(value), written.size()}};
}

void mark_test_layer(std::span<LocatedValue> layer) {
  const auto is_for_tests = [](const LocatedValue& value) {
    return value.path.back() == "phase" && (value.value == "TEST") != (std::ranges::count(value.path, "exclude") > 0);
  };
  if (std::ranges::none_of(layer, is_for_tests)) return;
  for (auto& value : layer) value.path.insert(value.path.begin(), "test");
}

}  // namespace

std::vector<LocatedValue> locate_ini_values(std::string_view text) {
  // A comment, a section's heading, or a key and its value. A value in brackets is matched only by its first character.
  static const RE2 item(R"([#;].*|\[([^\]\n]*).*|([\w.-]+)[ \t]*[=:][ \t]*([[{]|"(?:[^"\\\n]|\\.)*"|'.*?'|[^#\n]*))",
                        RE2::Latin1);
  std::vector<LocatedValue> found;
  std::string section;
  for (StringPiece rest(text.data(), text.size()), heading, key, value;
       found.size() < max_values && RE2::FindAndConsume(&rest, item, &heading, &key, &value);) {
    if (heading.data() != nullptr) section = replace_all(key_named(heading), "[", "");
    if (value == "[" || value == "{") {
      rest.remove_prefix(end_of_code({value.data(), rest.size() + 1}, 0, "\n") - 1);
    } else if (!key.empty()) {
      found.push_back(located(text, {section}, key, value));
    }
  }
  return found;
}

std::vector<LocatedValue> locate_prototxt_values(std::string_view text) {
  // A comment or a string; a bracket, perhaps after its block's key; or a key and its value.
  static const RE2 item(R"(#.*|"(?:[^"\\\n]|\\.)*"?|'.*?'|(?:([\w.-]+)[ \t]*:?[ \t]*)?([[{])|([\]}]))"
                        R"(|([\w.-]+)[ \t]*:[ \t]*("(?:[^"\\\n]|\\.)*"?|'.*?'|[^ \t#,}\n]*))",
                        RE2::Latin1);
  std::vector<LocatedValue> found;
  std::vector<std::string> blocks;
  std::size_t layer_start = 0;
  for (StringPiece rest(text.data(), text.size()), block, opens, closes, key, value;
       found.size() < max_values && blocks.size() < max_depth &&
       RE2::FindAndConsume(&rest, item, &block, &opens, &closes, &key, &value);) {
    if (blocks.empty()) layer_start = found.size();
    if (!key.empty()) found.push_back(located(text, blocks, key, value));
    if (!opens.empty()) blocks.push_back(key_named(block));
    if (closes.empty() || blocks.empty()) continue;
    blocks.pop_back();
    if (blocks.empty()) mark_test_layer(std::span(found).subspan(layer_start));
  }
  return found;
}

std::vector<LocatedValue> locate_python_assignments(std::string_view text) {
  static const RE2 assignment(R"((?m)^([\w.-]+)[ \t]*=([^#\n]*))", RE2::Latin1);
  std::vector<LocatedValue> found;
  std::string name;
  std::string value;
  for (StringPiece rest(text.data(), text.size());
       found.size() < max_values && RE2::FindAndConsume(&rest, assignment, &name, &value);) {
    const auto product = product_of(value);
    found.push_back(
        {.path = {name}, .keys = {{}}, .value = product ? std::to_string(*product) : unquoted(trim(value))});
  }
  return found;
}

}  // namespace trainctl::settings
