// What a job asks of Slurm.
#pragma once

#include <string>
#include <vector>

#include "executors/executor.hpp"
#include "settings/survey.hpp"

namespace trainctl::supervisor {

/// For the job's last attempt.
executors::SlurmRequest slurm_request(const Job& job, const Spec& spec, const settings::Survey& survey);

/// Whether these options of sbatch ask for a GPU. A node or a partition with `gpu` in its name does not.
bool asks_for_gpus(const std::vector<std::string>& arguments);

}  // namespace trainctl::supervisor
