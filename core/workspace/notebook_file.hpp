// Reads an .ipynb file, in memory that does not grow with the results that earlier runs left in it.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"

namespace trainctl::workspace {

/// The notebook without its cells' outputs and its widgets' state. Every cell has a type, a source and metadata.
/// Throws Error(bad_file) for what is no notebook, or is over a limit.
Json read_notebook(const std::string& path);

/// Null where there is no such member.
const Json& member(const Json& value, const char* key);

/// Nothing if the cell has no source of text.
std::optional<std::string> source_of(const Json& cell);

}  // namespace trainctl::workspace
