#pragma once

#include <cstdint>
#include <optional>

namespace trainctl::platform {

/// The bytes that programs could still be given without swapping, caches that can be dropped included.
std::optional<std::int64_t> available_memory();

}  // namespace trainctl::platform
