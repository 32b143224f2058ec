// What an attempt becomes on its way to sbatch. Nothing here touches a file or a process.
#pragma once

#include <string>
#include <vector>

#include "attempt/folder.hpp"
#include "executors/executor.hpp"

namespace trainctl::executors::slurm {

/// An attempt's folder, with the files that only a Slurm job has.
struct Folder : attempt::Folder {
  [[nodiscard]] std::string batch_script() const { return path + "/batch"; }
  /// What sbatch and its kin run with.
  [[nodiscard]] std::string slurm_environment() const { return path + "/environment"; }
  [[nodiscard]] std::string sbatch_answer() const { return path + "/sbatch.out"; }
  /// The one Slurm job that may run the attempt. It is on disk before that job is released.
  [[nodiscard]] std::string slurm_id() const { return path + "/slurm-id"; }
  [[nodiscard]] std::string slurm_released() const { return path + "/released"; }
  /// What Slurm itself has to say.
  [[nodiscard]] std::string slurm_output() const { return path + "/slurm.out"; }
};

/// Whether these options of sbatch ask for a GPU. A node or a partition with `gpu` in its name does not.
bool asks_for_gpus(const std::vector<std::string>& arguments);

/// The command that submits the attempt, held. Later options win, so the user's come before those that trainctl needs.
std::vector<std::string> sbatch_command(const Launch& launch, const std::string& folder);

/// It runs the shim, and ends the job's processes if that is killed. Nothing of the user's is ever part of it.
std::string batch_script(const std::string& shim, const Handle& handle);

/// The job's, without what describes the machine or the Slurm job that it was submitted from.
Environment sbatch_environment(Environment environment);

/// What the shim runs: `setup`, and then the job's command, on each node unless that spreads itself.
std::vector<std::string> node_command(const Launch& launch);

}  // namespace trainctl::executors::slurm
