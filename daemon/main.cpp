// trainctld: sets up the daemon's process.
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <thread>
#include <vector>

#include "base/text.hpp"
#include "os/cgroup.hpp"
#include "os/lock.hpp"
#include "os/paths.hpp"
#include "os/session.hpp"
#include "os/system.hpp"
#include "os/traits.hpp"
#include "os/variables.hpp"
#include "protocol/version.hpp"
#include "rpc/serve.hpp"
#include "runtime/log.hpp"

namespace trainctl {
namespace {

constexpr const char* usage = R"(Usage: trainctld [--help | --version]

Runs trainctl's supervisor in the foreground, as a service manager wants it. There is no need to run
it by hand: `trainctl` starts one when it needs it. SIGTERM stops it, and leaves running jobs running.

TRAINCTL_HOME, if set, is the folder for its settings, database and logs.
)";

/// Removes it too, so that no child takes it for its own.
std::string take_variable(const char* name) {
  auto text = os::variable(name);
  ::unsetenv(name);
  return text;
}

/// Stops whichever daemon holds the lock, and the next too if a waiting client is quicker to start one.
os::Fd take_over(const std::string& path) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  for (pid_t asked = 0;; std::this_thread::sleep_for(2ms)) {
    if (auto lock = os::try_process_lock(path)) return lock;
    const pid_t holder = os::process_lock_holder(path).value_or(0);
    if (holder > 0 && holder != asked) ::kill(holder, SIGTERM);
    asked = holder;
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(strf("another daemon ({}) does not stop; kill it, which leaves its jobs running",
                                    holder > 0 ? strf("pid {}", holder) : "in a container"));
    }
  }
}

/// With `detached`, a client is reading stderr: it is closed once the socket listens, or says why that never will be.
int serve(bool detached) {
  os::reset_signals();
  for (const int signal : {SIGPIPE, SIGHUP, SIGUSR1, SIGXFSZ}) std::signal(signal, SIG_IGN);
  os::lift_limits();
  os::keep_heap_small();
  ::umask(077);

  const bool as_service = !take_variable(os::service_variable).empty();
  const auto manager = take_variable("NOTIFY_SOCKET");
  const auto paths = os::Paths::locate();
  const auto programs = os::parent_of(os::executable_path());
  if (::chdir("/") != 0) os::throw_errno("enter", "/");
  os::claim_folder(paths.state);
  const auto lock = as_service ? take_over(paths.daemon_lock()) : os::try_process_lock(paths.daemon_lock());
  if (!lock && detached) return 0;
  if (!lock) throw std::runtime_error("a daemon is already running for this user; `trainctl daemon stop` stops it");
  log::open(paths.daemon_log(), !detached);
  if (detached && !os::is_in_allocation(paths.state)) os::leave_login();
  os::CgroupTree().make_room();

  const auto listening = [detached] {
    if (detached) os::silence(STDERR_FILENO);
  };
  rpc::serve(paths, programs, {.listening = listening, .ready = [&manager] { os::notify_ready(manager); }});
  return 0;
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments == std::vector<std::string>{"--detached"}) return serve(!arguments.empty());
  if (arguments[0] == "--version")
    return std::puts(strf("trainctld {}", protocol::product_version()).c_str()) < 0 ? 1 : 0;
  const bool asked = arguments[0] == "--help" || arguments[0] == "-h";
  std::fputs(usage, asked ? stdout : stderr);
  return asked ? 0 : 2;
}

}  // namespace
}  // namespace trainctl

int main(int argc, char** argv) {
  trainctl::os::reserve_standard_fds();
  int status = 3;
  try {
    status = trainctl::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "trainctld: %s\n", error.what());
  }
  // Not a return, which would destroy static objects that a worker thread may still be using.
  std::fflush(nullptr);
  std::_Exit(status);
}
