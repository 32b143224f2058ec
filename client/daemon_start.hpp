#pragma once

#include <string>
#include <vector>

#include "platform/file.hpp"
#include "platform/paths.hpp"

namespace trainctl::client {

/// Empty unless a daemon listens there now.
platform::Fd try_connect(const std::string& path);

/// A socket to this user's daemon; empty if none is running. Waits for one that is starting or has lost its socket.
/// Throws Error(unreachable) for one that holds its lock and does not answer.
platform::Fd connect_if_running(const platform::Paths& paths);

/// The same, starting a daemon if need be: through the service manager where the service is installed and starts.
/// Many clients may do so at once: the daemon's lock lets one through.
platform::Fd connect_or_start(const platform::Paths& paths);

/// NAME=VALUE entries: only what tells the daemon where its files are, and what steers the loader and the GPU driver.
/// It has no use for the secrets of whoever starts it.
std::vector<std::string> daemon_environment(const platform::Paths& paths);

}  // namespace trainctl::client
