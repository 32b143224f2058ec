// Locks that the kernel releases when their holder dies, so that being alive never rests on a pid in a file.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/file.hpp"

namespace trainctl::os {

/// A lock that travels with its descriptor into a child process. Empty if someone else holds it.
Fd try_inheritable_lock(const std::string& path);

/// Whether nobody holds the inheritable lock. Asking leaves it free, even if another thread forks meanwhile.
bool is_unlocked(const std::string& path);

/// A lock that stays with this process alone. Empty if another holds it.
Fd try_process_lock(const std::string& path);

/// Who holds a process lock, by the kernel's word: 0 for a process in another PID namespace.
/// The holder itself must not ask, since closing the file would release its lock.
std::optional<pid_t> process_lock_holder(const std::string& path);

}  // namespace trainctl::os
