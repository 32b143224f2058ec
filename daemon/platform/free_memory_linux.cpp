#include "platform/file.hpp"
#include "platform/free_memory.hpp"

namespace trainctl::platform {

std::optional<std::int64_t> available_memory() {
  const auto kib = number_after(try_read_file("/proc/meminfo").value_or(""), "MemAvailable:");
  return kib ? std::optional(*kib * 1024) : std::nullopt;
}

}  // namespace trainctl::platform
