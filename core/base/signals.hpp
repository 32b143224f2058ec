#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trainctl {

/// "TERM", "sigterm" or "15".
std::optional<int> parse_signal(std::string_view text);

/// "SIGTERM", or "signal 40" for one without a name.
std::string signal_name(int signal);

}  // namespace trainctl
