// trainctld: puts the daemon's parts together and runs them.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "api/methods.hpp"
#include "api/server.hpp"
#include "execution/local.hpp"
#include "model/text.hpp"
#include "platform/cgroup.hpp"
#include "platform/lock.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"
#include "platform/traits.hpp"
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

  runtime::Loop loop;
  store::Store store(paths.database());
  execution::ShimProgram shim_program(shim, paths.state + "/trainctl-shim");
  execution::LocalExecutor executor(loop, shim_program);
  supervisor::Supervisor supervisor(loop, store, executor, paths, [&] { return shim_program.path(); });
  api::Methods methods(loop, supervisor, paths.socket());
  api::Server server(loop, methods, paths.socket());
  loop.on_signals({SIGTERM, SIGINT}, [&](int) { loop.stop(); });
  // A client sends this when the lock is held and the socket is missing.
  loop.on_signals({SIGUSR1}, [&](int) { server.restore(); });

  log::info(strf("trainctld {} (pid {}) is listening on {}", protocol::product_version(), ::getpid(), paths.socket()));
  if (detached) platform::silence(STDERR_FILENO);
  supervisor.resume([&] { server.start(); });
  loop.run();
  log::info("stopping; running attempts go on");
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
