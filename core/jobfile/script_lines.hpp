// The ways in which a command that is spread over the lines of a job file loses its later flags.
#pragma once

#include <string_view>

namespace trainctl::jobfile {

/// Throws Invalid, with the line of `source` that is at fault, if bash would not give a program the flags on the later
/// lines of `script`. That is the script as YAML has read it from the key on `first_line`.
void check_script_lines(std::string_view script, std::string_view source, int first_line);

}  // namespace trainctl::jobfile
