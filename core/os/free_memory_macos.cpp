#include <mach/mach.h>
#include <unistd.h>

#include "os/free_memory.hpp"

namespace trainctl::os {

std::optional<std::int64_t> available_memory() {
  static const mach_port_t host = ::mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count) != KERN_SUCCESS) {
    return std::nullopt;
  }
  return (std::int64_t{pages.free_count} + pages.inactive_count) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace trainctl::os
