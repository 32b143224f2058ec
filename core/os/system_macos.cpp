#include <crt_externs.h>
#include <mach/mach.h>
#include <sys/mount.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include <mach-o/dyld.h>

#include "os/file.hpp"
#include "os/system.hpp"

namespace trainctl::os {
namespace {

template <typename Value>
Value sysctl_value(const char* name) {
  Value value{};
  std::size_t size = sizeof value;
  ::sysctlbyname(name, &value, &size, nullptr, 0);
  return value;
}

}  // namespace

std::string sysctl_text(const char* name) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  return ::sysctlbyname(name, text.data(), &size, nullptr, 0) == 0 ? text.data() : "";
}

std::string machine_id() {
  std::array<unsigned char, 16> id{};
  const timespec patience{.tv_sec = 5, .tv_nsec = 0};
  if (::gethostuuid(id.data(), &patience) != 0) throw_errno("read this machine's id");
  return {id.begin(), id.end()};
}

std::string boot_id() { return sysctl_text("kern.bootsessionuuid"); }

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  std::array<char, PATH_MAX> resolved{};
  std::uint32_t size = path.size();
  if (::_NSGetExecutablePath(path.data(), &size) != 0 || ::realpath(path.data(), resolved.data()) == nullptr) {
    throw_errno("find this program's path");
  }
  return resolved.data();
}

std::int64_t host_memory() { return sysctl_value<std::int64_t>("hw.memsize"); }

std::optional<std::int64_t> available_memory() {
  static const mach_port_t host = ::mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count) != KERN_SUCCESS) {
    return std::nullopt;
  }
  return (std::int64_t{pages.free_count} + pages.inactive_count) * ::sysconf(_SC_PAGESIZE);
}

char** environment_entries() { return *::_NSGetEnviron(); }

std::string default_device() { return sysctl_value<int>("hw.optional.arm64") == 1 ? "mps" : "cpu"; }

UserFolders user_folders(const std::string& home) {
  const std::string support = home + "/Library/Application Support";
  return {support, support};
}

bool is_on_local_disk(const std::string& path) {
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 && (status.f_flags & MNT_LOCAL) != 0;
}

std::optional<uid_t> peer_uid(int socket) {
  uid_t user = 0;
  gid_t group = 0;
  if (::getpeereid(socket, &user, &group) != 0) return std::nullopt;
  return user;
}

// macOS's allocator returns pages by itself.
void release_free_memory() {}
void keep_heap_small() {}

bool fifo_reports_end() { return false; }

std::vector<int> cpu_affinity() { return {}; }
bool set_cpu_affinity(const std::vector<int>& /*cpus*/) { return true; }

std::string os_version() {
  return "macOS " + sysctl_text("kern.osproductversion") + " (" + sysctl_text("kern.osversion") + ")";
}

}  // namespace trainctl::os
