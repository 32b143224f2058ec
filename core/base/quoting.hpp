// Text that stays text inside another language.
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace trainctl {

inline std::string shell_quoted(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

/// Quoted only if it must be.
inline std::string shell_word(std::string_view text) {
  const bool plain = !text.empty() && text.find_first_of(" \t\r\n'\"\\$`&|;<>()[]*?!#~") == std::string_view::npos;
  return plain ? std::string(text) : shell_quoted(text);
}

/// For XML's and Slack's text, but not for an attribute.
inline std::string with_entities(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace trainctl
