// Forking from a program that has threads and signal handlers.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <span>

namespace trainctl::os {

/// Blocks all signals in this thread, for as long as it lives.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t before_{};
};

/// Runs `become` in a child, with all signals blocked so that none of this program's handlers runs there. It must not
/// allocate, and ends in an exec or an exit. Unlike posix_spawn, this does not wait for the exec, however long a dead
/// network disk makes that.
pid_t fork_quietly(const std::function<void()>& become);

/// For such a child: makes these its descriptors 0, 1, 2 and so on, and closes all others. `fds` is overwritten.
void keep_as_first_fds(std::span<int> fds);

}  // namespace trainctl::os
