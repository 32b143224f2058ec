// Any bytes as one line of a record: a newline becomes \n, and a backslash two.
#pragma once

#include <string>
#include <string_view>

namespace trainctl::os {

inline void append_escaped(std::string& line, std::string_view bytes) {
  for (const char c : bytes) {
    if (c == '\n' || c == '\\') line += '\\';
    line += c == '\n' ? 'n' : c;
  }
}

inline std::string unescaped(std::string_view line) {
  std::string bytes;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    if (escaped) ++at;
    bytes += escaped && line[at] == 'n' ? '\n' : line[at];
  }
  return bytes;
}

}  // namespace trainctl::os
