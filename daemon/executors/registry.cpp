#include "executors/registry.hpp"

#include "executors/local/local.hpp"
#include "executors/slurm/slurm.hpp"

namespace trainctl::executors {

Executors make_executors(runtime::EventLoop& loop, KeptProgram& shim, const std::string& state_folder) {
  Executors all;
  all["local"] = std::make_unique<LocalExecutor>(loop, shim);
  all["slurm"] = std::make_unique<SlurmExecutor>(loop, shim, state_folder);
  return all;
}

}  // namespace trainctl::executors
