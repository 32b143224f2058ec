// Where the values of someone else's YAML or JSON file stand, so that a value can be replaced and all else kept.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trainctl::jobfile {

struct Span {
  std::size_t offset = 0;
  std::size_t length = 0;
};

struct LocatedValue {
  std::vector<std::string> path;  ///< The keys that lead to the value; lists add none.
  std::vector<Span> keys;         ///< Where each key is written, inside its quotes.
  std::string value;              ///< A list of plain values is one value, as "[a,b]".
  Span at;                        ///< With its quotes. Of length 0 where it cannot be replaced in place.
  bool in_braces = false;         ///< Its neighbours are set off by commas, not by lines.

  // A value that YAML repeats elsewhere, by an alias or a merge key, is written once. `at` is that place.
  std::vector<Span> aliases;             ///< The aliases of this very value, as in `seed: *one`.
  bool is_inherited = false;             ///< The value came with a map that an alias or a merge key brought.
  std::optional<Span> merge_key;         ///< The `<<` that brought the value into a map whose keys can override it.
  std::optional<std::size_t> overrides;  ///< The offset of the merged value that it replaces.
};

/// Tags are passed over, and an alias stands for what it names. Empty for text that does not parse.
std::vector<LocatedValue> locate_yaml_values(const std::string& text);

}  // namespace trainctl::jobfile
