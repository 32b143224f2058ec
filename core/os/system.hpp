// Facts and calls that differ between Linux and macOS. Each system has one source file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trainctl::os {

/// Stays the same across reboots and, where the system has an id of its own, across changes of host name.
std::string machine_id();
/// Differs after each reboot.
std::string boot_id();
std::string executable_path();
std::int64_t host_memory();
/// This process's `environ`.
char** environment_entries();

/// "cuda" (ROCm goes by that name too), "mps" or "cpu", by the device files present. No driver is loaded.
std::string default_device();

struct UserFolders {
  std::string config;
  std::string state;
};
/// Where programs keep their files for a user with this home, unless XDG variables say otherwise.
UserFolders user_folders(const std::string& home);

bool is_on_local_disk(const std::string& path);
std::optional<uid_t> peer_uid(int socket);

/// Hands the heap's unused pages back to the system.
void release_free_memory();
/// Has all threads share one heap, so that `release_free_memory` reaches everything.
void keep_heap_small();

/// Whether logging out will end this process and those that it starts. `root` is "" but in tests.
bool logout_ends_processes(const std::string& root = "");

/// Whether the event loop is told when a FIFO's last writer dies. kqueue is not.
bool fifo_reports_end();

/// The CPUs that this process may run on; empty where the system has no such notion.
std::vector<int> cpu_affinity();
bool set_cpu_affinity(const std::vector<int>& cpus);

/// The kernel's or the system's name and release, such as "Linux 6.8.0-45-generic" or "macOS 15.1 (24B83)".
std::string os_version();

/// Only on macOS: a text value of the kernel, or "".
std::string sysctl_text(const char* name);

/// The bytes that programs could still be given without swapping, caches that can be dropped included.
std::optional<std::int64_t> available_memory();

}  // namespace trainctl::os
