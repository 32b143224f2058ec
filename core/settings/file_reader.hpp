// How this folder reads a job's files without touching a disk itself.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace trainctl::settings {

struct File {
  std::string path;  ///< Absolute, with no link and no `..` before its name.
  std::string text;
};

/// Gives nothing for what is not a readable file of a sane size.
using FileReader = std::function<std::optional<File>(const std::string& path)>;

}  // namespace trainctl::settings
