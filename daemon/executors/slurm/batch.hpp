// What an attempt becomes on its way to sbatch. Nothing here touches a file or a process.
#pragma once

#include <string>
#include <vector>

#include "executors/executor.hpp"

namespace trainctl::executors::slurm {

/// The command that submits the attempt, held. Later options win, so the user's come before those that trainctl needs.
std::vector<std::string> sbatch_command(const SlurmRequest& request, const std::string& workdir,
                                        const std::string& folder);

/// It runs the shim, and ends the job's processes if that is killed. Nothing of the user's is ever part of it.
std::string batch_script(const std::string& shim, const Handle& handle);

/// The job's, without what describes the machine or the Slurm job that it was submitted from.
Environment sbatch_environment(Environment environment);

/// What the shim runs: `setup`, and then the job's command, on each node unless that spreads itself.
std::vector<std::string> node_command(const SlurmRequest& request, const Launch& launch);

}  // namespace trainctl::executors::slurm
