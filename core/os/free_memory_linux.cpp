#include "os/file.hpp"
#include "os/free_memory.hpp"

namespace trainctl::os {

std::optional<std::int64_t> available_memory() {
  const auto kib = number_after(try_read_file("/proc/meminfo").value_or(""), "MemAvailable:");
  return kib ? std::optional(*kib * 1024) : std::nullopt;
}

}  // namespace trainctl::os
