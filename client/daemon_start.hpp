#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// Empty unless a daemon listens there now.
os::Fd try_connect(const std::string& path);

/// A socket to this user's daemon; empty if none is running. Waits for one that is starting or has lost its socket.
/// Throws Error(unreachable) for one that holds its lock and does not answer.
os::Fd connect_if_running(const os::Paths& paths);

/// The same, starting a daemon if need be: through the service manager where the service is installed and starts.
/// Many clients may do so at once: the daemon's lock lets one through.
os::Fd connect_or_start(const os::Paths& paths);

/// NAME=VALUE entries: only what tells the daemon where its files are, and what steers the loader and the GPU driver.
/// It has no use for the secrets of whoever starts it.
std::vector<std::string> daemon_environment(const os::Paths& paths);

}  // namespace trainctl::client
