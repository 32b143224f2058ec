#include "api/serve.hpp"

#include <unistd.h>

#include <csignal>

#include "api/methods.hpp"
#include "api/server.hpp"
#include "execution/local.hpp"
#include "execution/router.hpp"
#include "execution/slurm/slurm.hpp"
#include "model/text.hpp"
#include "runtime/log.hpp"

namespace trainctl::api {

void serve(const platform::Paths& paths, const std::string& programs, const Milestones& milestones) {
  runtime::Loop loop;
  store::Store store(paths.database());
  execution::KeptProgram shim(programs + "/trainctl-shim", paths.state + "/trainctl-shim");
  execution::KeptProgram probe(programs + "/trainctl-gpus", paths.state + "/trainctl-gpus");
  execution::LocalExecutor local(loop, shim, paths.state + "/spare");
  execution::SlurmExecutor slurm(loop, shim, paths.state);
  execution::Router executor(local, slurm);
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

}  // namespace trainctl::api
