// Text that stays text inside another language.
#pragma once

#include <string>
#include <string_view>

#include "model/text.hpp"

namespace trainctl {

inline std::string shell_quoted(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

/// For XML's and Slack's text, but not for an attribute.
inline std::string with_entities(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace trainctl
