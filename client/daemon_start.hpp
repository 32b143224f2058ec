#pragma once

#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// A socket to this user's daemon; empty if none is running. Waits for a daemon that is starting or has lost its
/// socket. Throws Error(unreachable) for a daemon that holds its lock and does not answer.
os::Fd connect_if_running(const os::Paths& paths);

/// Like `connect_if_running`, but starts a daemon if need be: through the service manager, if that can start it.
/// Many clients may do so at once: the daemon's lock lets only one daemon run.
os::Fd connect_or_start(const os::Paths& paths);

/// NAME=VALUE entries: only what tells the daemon where its files are, and what steers the loader and the GPU driver.
/// The daemon has no use for the secrets of whoever starts it.
std::vector<std::string> daemon_environment(const os::Paths& paths);

}  // namespace trainctl::client
