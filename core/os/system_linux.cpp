#include <malloc.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "os/file.hpp"
#include "os/system.hpp"

namespace trainctl::os {
namespace {

std::string first_word(const std::string& path) {
  const auto content = try_read_file(path).value_or("");
  return content.substr(0, content.find_first_of(" \n"));
}

}  // namespace

std::string machine_id() {
  for (const char* path : {"/etc/machine-id", "/var/lib/dbus/machine-id"}) {
    if (auto id = first_word(path); id.size() == 32) return id;
  }
  return first_word("/proc/sys/kernel/hostname");
}

std::string boot_id() {
  // Read once, so that a later shortage of descriptors is not taken for a reboot.
  static const auto id = first_word("/proc/sys/kernel/random/boot_id");
  return id;
}

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  const auto length = ::readlink("/proc/self/exe", path.data(), path.size());
  if (length < 0) throw_errno("read", "/proc/self/exe");
  return {path.data(), static_cast<std::size_t>(length)};
}

std::int64_t host_memory() { return std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE); }

std::optional<std::int64_t> available_memory() {
  const auto available = number_after(try_read_file("/proc/meminfo").value_or(""), "MemAvailable:");
  return available ? std::optional(*available * 1024) : std::nullopt;
}

char** environment_entries() { return ::environ; }

std::string default_device() {
  // NVIDIA, NVIDIA under WSL, NVIDIA Jetson.
  if (exists("/dev/nvidiactl") || exists("/usr/lib/wsl/lib/libcuda.so.1") || exists("/dev/nvhost-gpu")) return "cuda";
  // Every AMD display chip has /dev/kfd, whether or not ROCm is there to use it.
  return exists("/dev/kfd") && exists("/opt/rocm") ? "cuda" : "cpu";
}

UserFolders user_folders(const std::string& home) { return {home + "/.config", home + "/.local/state"}; }

bool is_on_local_disk(const std::string& path) {
  // NFS, SMB, CIFS, SMB2, FUSE, 9P, Lustre, GPFS, BeeGFS, Ceph, AFS.
  constexpr auto remote = std::to_array<std::uint32_t>({0x6969, 0x517B, 0xFF534D42, 0xFE534D42, 0x65735546, 0x01021997,
                                                        0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400, 0x5346414F});
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::count(remote, static_cast<std::uint32_t>(status.f_type)) == 0;
}

std::optional<uid_t> peer_uid(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

void keep_heap_small() {
#ifdef __GLIBC__
  ::mallopt(M_ARENA_MAX, 1);
#endif
}

bool fifo_reports_end() { return true; }

std::vector<int> cpu_affinity() {
  cpu_set_t set{};
  std::vector<int> cpus;
  if (::sched_getaffinity(0, sizeof set, &set) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

bool set_cpu_affinity(const std::vector<int>& cpus) {
  cpu_set_t set{};
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  return ::sched_setaffinity(0, sizeof set, &set) == 0;
}

std::string os_version() {
  utsname system{};
  ::uname(&system);
  return std::string(system.sysname) + " " + system.release;
}

}  // namespace trainctl::os
