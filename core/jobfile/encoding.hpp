// From a file as someone saved it to text that a YAML parser takes.
#pragma once

#include <optional>
#include <string>

namespace trainctl::jobfile {

/// Empty if there is no such file. Throws Error(bad_file) if it cannot be read or is over 1 MiB.
std::optional<std::string> read_document(const std::string& path);

/// Drops a byte-order mark, converts UTF-16 that has one to UTF-8, and makes every line end in LF. Other bytes stay as
/// they are. Throws Invalid for what is not text.
std::string normalize_text(std::string text);

}  // namespace trainctl::jobfile
