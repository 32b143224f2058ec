// JSON text for values whose strings are bytes.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace trainctl {

using Json = nlohmann::json;

/// For the socket and the database. Loses nothing: a string that is not UTF-8 becomes {"$bytes": HEX}.
/// Object keys must be UTF-8.
std::string encode(Json value);

/// The reverse of `encode`. Throws Error(bad_request) for anything but JSON of a sane depth.
Json decode(std::string_view text);

/// For other programs to read: bytes that are not UTF-8 become U+FFFD.
std::string to_display_json(const Json& value);

}  // namespace trainctl
