// Writing JSON straight to text, several times quicker than the library does it. See `encode` for the format.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace trainctl {

void append_json_string(std::string& text, std::string_view bytes);
void append_json(std::string& text, const Json& value);

}  // namespace trainctl
