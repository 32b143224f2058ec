// The only file that includes Boost.Process, whose headers are slow to compile and differ between releases.
#include "os/spawn.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

// Some releases of Boost.Process forget to include these when they use std::filesystem.
#include <boost/asio/io_context.hpp>
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
// Keep this header after those three.
#include <boost/process/v2/process.hpp>
#ifdef __linux__
#include <sys/syscall.h>

#include <boost/process/v2/posix/vfork_launcher.hpp>
#endif

#include "os/file.hpp"
#include "os/process.hpp"
#include "os/traits.hpp"

namespace trainctl::os {
namespace {

namespace launchers = boost::process::v2::posix;

/// Asio's sockets are not close-on-exec, and Boost 1.81 leaves open whatever lies between two kept descriptors. This
/// also closes the pipe on which the default launcher would wait for the exec.
void keep_as_first_fds(std::vector<int>& fds) {
  const auto count = static_cast<int>(fds.size());
  // A descriptor whose number is to be given out is moved first. No other is, since descriptors may be short.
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

/// What the launcher calls in the child.
struct ChildSteps {
  Spawn* child;
  pid_t* pid;

  [[noreturn]] static void fail(std::string_view action, std::string_view path) {
    for (const auto words : {action, path}) write_all(STDERR_FILENO, words);
    ::_exit(126);
  }

  boost::system::error_code on_exec_setup(auto& /*launcher*/, const auto& /*program*/,
                                          const char* const*& /*argv*/) const {
    ::setsid();
    keep_as_first_fds(child->fds);
    reset_signals();
    if (!child->folder.empty() && ::chdir(child->folder.c_str()) != 0) fail("cannot enter ", child->folder);
    if (child->before_exec) child->before_exec();
    return {};
  }

  /// The launcher would call exit(), and so run the parent's destructors.
  void on_exec_error(auto& /*launcher*/, const auto& /*program*/, const char* const*& /*argv*/,
                     const boost::system::error_code& /*error*/) const {
    fail("cannot start ", child->program);
  }

  void on_error(auto& /*launcher*/, const auto& /*program*/, const char* const*& /*argv*/,
                const boost::system::error_code& /*error*/) const {
    *pid = -1;
  }
};

template <typename Launcher>
pid_t launch(Spawn& child) {
  // In the child the launcher lists the context's services, which would allocate. So this context begins with none.
  struct EmptyContext : boost::asio::io_context {
    EmptyContext() { destroy(); }
  } context;
  Launcher launcher;
  const auto environment = c_strings(child.environment);
  launcher.env = environment.data();
  for (int fd = STDERR_FILENO + 1; fd < std::ssize(child.fds); ++fd) launcher.fd_whitelist.push_back(fd);
  try {
    // A process object kills its child when destroyed.
    launcher(context.get_executor(), child.program, child.arguments, ChildSteps{&child, &launcher.pid}).detach();
  } catch (const boost::system::system_error& error) {
    // The child runs even if its process object cannot be made, as on a kernel without pidfd_open.
    if (launcher.pid <= 0)
      throw std::system_error(error.code().value(), std::generic_category(), "cannot start a process");
  }
  return launcher.pid;
}

/// Blocks all signals in this thread, so that none of this program's handlers runs in the child.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

pid_t spawn(Spawn child) {
  const BlockedSignals blocked;
  const auto null = open_file("/dev/null", O_RDWR);
  std::ranges::replace(child.fds, -1, null.get());
#ifdef __linux__
  if (child.awaits_exec) return launch<launchers::vfork_launcher>(child);
#endif
  return launch<launchers::default_launcher>(child);
}

}  // namespace trainctl::os
