// trainctld: sets up the daemon's process.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "api/serve.hpp"
#include "model/text.hpp"
#include "platform/cgroup.hpp"
#include "platform/lock.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"
#include "platform/traits.hpp"
#include "protocol/version.hpp"
#include "runtime/log.hpp"

namespace trainctl {
namespace {

constexpr const char* usage = R"(Usage: trainctld [--help | --version]

Runs trainctl's supervisor in the foreground, as a service manager wants it. There is no need to run
it by hand: `trainctl` starts one when it needs it. SIGTERM stops it, and leaves running jobs running.

TRAINCTL_HOME, if set, is the folder for its settings, database and logs.
)";

/// With `detached`, a client is reading stderr: it is closed once the socket listens, or says why that never will be.
int serve(bool detached) {
  platform::reset_signals();
  for (const int signal : {SIGPIPE, SIGHUP, SIGUSR1, SIGXFSZ}) std::signal(signal, SIG_IGN);
  platform::lift_limits();
  platform::keep_heap_small();
  ::umask(077);

  const auto paths = platform::Paths::locate();
  const auto shim = platform::parent_of(platform::executable_path()) + "/trainctl-shim";
  if (::chdir("/") != 0) platform::throw_errno("enter", "/");
  platform::claim_folder(paths.state);
  const auto lock = platform::try_process_lock(paths.daemon_lock());
  if (!lock && detached) return 0;
  if (!lock) throw std::runtime_error("a daemon is already running for this user; `trainctl daemon stop` stops it");
  log::open(paths.daemon_log(), !detached);
  platform::CgroupTree().make_room();

  const auto listening = [detached] {
    if (detached) platform::silence(STDERR_FILENO);
  };
  api::serve(paths, shim, {.listening = listening, .ready = [] {}});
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
  trainctl::platform::reserve_standard_fds();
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
