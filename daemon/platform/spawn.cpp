#include "platform/spawn.hpp"

#include <fcntl.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "platform/file.hpp"

namespace trainctl::platform {

pid_t fork_quietly(const std::function<void()>& become) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid == 0) {
    become();
    ::_exit(1);
  }
  const int error = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  if (pid < 0) throw_errno("start a process");
  return pid;
}

void keep_as_first_fds(std::span<int> fds) {
  const auto count = static_cast<int>(fds.size());
  // Copied out of the way first, in case one has the number that another is to get.
  for (int& fd : fds) fd = ::fcntl(fd, F_DUPFD, count);
  for (int number = 0; const int fd : fds) {
    if (::dup2(fd, number++) < 0) ::_exit(1);
  }
#ifdef SYS_close_range
  if (::syscall(SYS_close_range, count, ~0U, 0) == 0) return;
#endif
  const auto limit = std::clamp(::sysconf(_SC_OPEN_MAX), 1024L, 65536L);
  for (int fd = count; fd < limit; ++fd) ::close(fd);
}

}  // namespace trainctl::platform
