#include "rpc/serve.hpp"

#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "executors/registry.hpp"
#include "rpc/methods.hpp"
#include "rpc/server.hpp"
#include "runtime/log.hpp"

namespace trainctl::rpc {

void serve(const os::Paths& paths, const std::string& programs, const Milestones& milestones) {
  runtime::EventLoop loop;
  store::Store store(paths.database());
  executors::KeptProgram shim(programs + "/trainctl-shim", paths.state + "/trainctl-shim");
  executors::KeptProgram probe(programs + "/trainctl-gpus", paths.state + "/trainctl-gpus");
  const auto executors = executors::make_executors(loop, shim, paths.state);
  supervisor::Supervisor supervisor(loop, store, executors, paths, [&](Millis patience) {
    std::string program;
    try {
      program = probe.path();
    } catch (const std::exception& error) {
      log::error(error.what());
    }
    return [program, patience] { return os::probe_gpus(program, patience); };
  });
  Methods methods(loop, supervisor, paths.socket());
  Server server(loop, methods, paths);
  loop.on_signals({SIGTERM, SIGINT}, [&](int) { loop.stop(); });
  // A client sends this when the lock is held and the socket is missing.
  loop.on_signals({SIGUSR1}, [&](int) { server.restore(); });

  log::info(strf("trainctld {} (pid {}) is listening on {}", protocol::product_version(), ::getpid(), paths.socket()));
  milestones.listening();
  supervisor.resume([&] {
    server.start();
    milestones.ready();
  });
  loop.run();
  log::info("stopping; running attempts go on");
}

}  // namespace trainctl::rpc
