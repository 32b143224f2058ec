#pragma once

#include <cstdint>
#include <optional>

namespace trainctl::os {

/// The bytes that programs could still be given without swapping, caches that can be dropped included.
std::optional<std::int64_t> available_memory();

}  // namespace trainctl::os
