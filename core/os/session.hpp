// Logins, the user's service manager and sleep: what can end or suspend a job from outside.
#pragma once

#include <unistd.h>

#include <string>

namespace trainctl::os {

/// In the environment of a daemon that a service manager runs.
inline constexpr const char* service_variable = "TRAINCTL_SERVICE";

/// Whether this is the state folder of the private daemon inside an allocation, which no service manager may touch.
inline bool is_in_allocation(const std::string& state) { return state.find("/allocation-") != std::string::npos; }

inline std::string user_bus() { return "/run/user/" + std::to_string(::geteuid()) + "/bus"; }

/// Whether systemd keeps this user's manager, and so its units, after the last logout. `root` is "" but in tests.
bool lingers(const std::string& root = "");

/// Whether the process is in a unit of systemd's manager for this user.
bool is_under_user_manager(pid_t pid);

/// Moves this process out of its login's or its terminal's scope into one of its own under the user's manager, where
/// that makes it live longer. Leaving a login without lingering would not, unless the machine ends a login's processes
/// anyway: the manager ends at the last logout, and takes its units along. Elsewhere this costs one read of /proc.
void leave_login();

/// Has the user's manager move this process into a new scope, whose cgroup is this process's to divide.
/// Returns whether the process has arrived in that scope.
bool enter_scope(const std::string& name);

/// Tells a waiting service manager that this process is ready. `address` is NOTIFY_SOCKET's value.
void notify_ready(const std::string& address);

/// Keeps a Mac from idle sleep until this process ends.
void stay_awake();

}  // namespace trainctl::os
