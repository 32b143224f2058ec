#pragma once

#include <string_view>

namespace trainctl::protocol {

/// Of the socket's methods. It grows when one is added or learns a parameter.
inline constexpr int version = 2;

/// trainctl's own, as in "0.1.0".
std::string_view product_version();

}  // namespace trainctl::protocol
