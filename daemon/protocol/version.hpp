#pragma once

#include <string_view>

namespace trainctl::protocol {

/// Of the socket's methods. It grows when one is added or learns a parameter, and when the job file learns a key.
extern const int version;

/// The oldest version of a daemon that serves this method as this client calls it.
int version_needed_by(std::string_view method);

/// trainctl's own, as in "0.1.0".
std::string_view product_version();

}  // namespace trainctl::protocol
