#include "os/spawn.hpp"

#include <fcntl.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <algorithm>

#include "os/file.hpp"

namespace trainctl::os {

BlockedSignals::BlockedSignals() {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before_);
}

BlockedSignals::~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

pid_t fork_quietly(const std::function<void()>& become) {
  const BlockedSignals blocked;
  const pid_t pid = ::fork();
  if (pid < 0) throw_errno("start a process");
  if (pid > 0) return pid;
  become();
  ::_exit(1);
}

void keep_as_first_fds(std::span<int> fds) {
  const auto count = static_cast<int>(fds.size());
  // Those with a number that is to be given out are moved first. Only those, since descriptors may be short.
  for (int& fd : fds) {
    if (fd < count) fd = ::fcntl(fd, F_DUPFD, count);
  }
  for (int number = 0; const int fd : fds) {
    if (::dup2(fd, number++) < 0) ::_exit(1);
  }
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, count, ~0U, 0) == 0) return;
#endif
  const auto limit = std::clamp(::sysconf(_SC_OPEN_MAX), 1024L, 65536L);
  for (int fd = count; fd < limit; ++fd) ::close(fd);
}

}  // namespace trainctl::os
