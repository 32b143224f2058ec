#include "rpc/serve.hpp"

#include <unistd.h>

#include <csignal>

#include "base/text.hpp"
#include "executors/local.hpp"
#include "executors/router.hpp"
#include "executors/slurm/slurm.hpp"
#include "rpc/methods.hpp"
#include "rpc/server.hpp"
#include "runtime/log.hpp"

namespace trainctl::rpc {

void serve(const os::Paths& paths, const std::string& programs, const Milestones& milestones) {
  runtime::Loop loop;
  store::Store store(paths.database());
  executors::KeptProgram shim(programs + "/trainctl-shim", paths.state + "/trainctl-shim");
  executors::KeptProgram probe(programs + "/trainctl-gpus", paths.state + "/trainctl-gpus");
  executors::LocalExecutor local(loop, shim, paths.state + "/spare");
  executors::SlurmExecutor slurm(loop, shim, paths.state);
  executors::Router executor(local, slurm);
  supervisor::Supervisor supervisor(loop, store, executor, paths, [&] { return probe.path(); });
  Methods methods(loop, supervisor, paths.socket());
  Server server(loop, methods, paths.socket());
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
