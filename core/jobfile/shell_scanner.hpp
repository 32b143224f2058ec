// As much of bash's grammar as decides how each part of a script is quoted.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace trainctl::jobfile {

/// How bash reads a place in a script.
enum class Quoting : std::uint8_t {
  none,
  expanding,  ///< Double quotes, arithmetic, or a here-document: variables expand and are not split.
  single,
  ansi,      ///< $'...'
  verbatim,  ///< Not read by a shell, or in a here-document with a quoted delimiter.
};

/// One character, or one unit of syntax: an escape, `${...}`, `$(`, a comment, `<<END`.
struct ShellPiece {
  enum class Within : std::uint8_t { script, substitution, here_document };

  std::size_t offset = 0;
  std::string_view text;
  Quoting quoting = Quoting::none;  ///< This and the members below hold where the piece begins.
  Within within = Within::script;
  std::size_t depth = 0;  ///< How many substitutions are open.
  bool in_arithmetic = false;
};

void scan_shell(std::string_view script, const std::function<void(const ShellPiece&)>& visit);

}  // namespace trainctl::jobfile
