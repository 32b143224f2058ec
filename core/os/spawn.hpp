// Starting a helper program, from a program that has threads and signal handlers.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace trainctl::os {

/// The program gets a session of its own, and default signal actions.
struct Spawn {
  std::string program;                   ///< A path.
  std::vector<std::string> arguments;    ///< Without the program's name.
  std::vector<std::string> environment;  ///< NAME=VALUE
  std::vector<int> fds;                  ///< Become descriptors 0, 1, 2 and so on; no other is open. -1 is /dev/null.
  std::string folder;                    ///< Empty for this process's current folder.
  std::function<void()> before_exec;     ///< Runs in the child, and must not allocate.
  /// Whether to wait for the exec, and to throw if it fails. A dead network disk can make that wait endless. Otherwise
  /// a child that cannot exec says so on its stderr, and exits with 126.
  bool awaits_exec = false;
};

/// Returns the child's pid, which the caller must reap. Throws std::system_error.
pid_t spawn(Spawn child);

}  // namespace trainctl::os
