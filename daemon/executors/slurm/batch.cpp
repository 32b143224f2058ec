#include "executors/slurm/batch.hpp"

#include <algorithm>

#include "attempt/folder.hpp"
#include "base/quoting.hpp"
#include "base/text.hpp"

namespace trainctl::executors::slurm {
namespace {

// Where Slurm tracks processes by their parents, it loses those of a shim that was killed.
constexpr std::string_view around_shim = R"sh(
if [ "$(cat "$_id")" != "$SLURM_JOB_ID" ]; then echo "this is not the Slurm job that may run $_folder"; exit 1; fi
trap 'kill $! 2>/dev/null' TERM INT
"$_shim" --node "$_folder" "$SLURM_JOB_NODELIST" &
while wait $!; _status=$?; kill -0 $! 2>/dev/null; do :; done
if [ $_status -gt 128 ] && [ ! -e "$_record" ]; then
  while kill -KILL $(grep -lsxzF "$_tag" /proc/[0-9]*/environ | cut -d/ -f3) 2>/dev/null; do sleep 0.1; done
fi
exit $_status
)sh";
// `source activate` and its kin read the positional parameters, and `module` is a function that a site may not export.
constexpr std::string_view before_setup = R"(trainctl_command=("$@"); set --
trainctl_hook=${TRAINCTL_HOOK:+${PYTHONPATH%%:*}}
trap 'echo "trainctl: slurm.setup stopped at: $BASH_COMMAND"' ERR
)";
constexpr std::string_view define_module =
    R"(type module >/dev/null 2>&1 || for f in /etc/profile.d/*{lmod,modules}.sh; do
  if [[ -r $f ]]; then . "$f" || true; fi
done
)";
constexpr std::string_view after_setup = R"(
trap - ERR
if [[ $trainctl_hook && ${PYTHONPATH%%:*} != "$trainctl_hook" ]]; then
  export PYTHONPATH=$trainctl_hook${PYTHONPATH:+:$PYTHONPATH}
fi
if [[ ${SLURM_CPUS_PER_TASK-} ]]; then export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK; fi
)";
// torchrun takes PET_* as the defaults of its options.
constexpr std::string_view rendezvous = R"(export MASTER_ADDR=${MASTER_ADDR:-$(uname -n)}
export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
export PET_NNODES=$SLURM_JOB_NUM_NODES PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
)";
// Lightning would take SLURM_NTASKS to mean that srun has started a process for each GPU.
// A node that fails lingers, so that the one with the real cause can tell it before srun ends them all.
constexpr std::string_view on_each_node = R"(export NODE_RANK=$SLURM_NODEID PET_NODE_RANK=$SLURM_NODEID
unset SLURM_NTASKS
trap : TERM INT HUP USR1 USR2
"$@" || { status=$?; sleep 3; exit $status; })";

/// Slurm sets these anew for the job and for each step, so a choice of trainctl's or the job's is made again there.
std::string device_assignments(const Environment& environment) {
  std::string script;
  for (const char* name : device_variables) {
    if (environment.contains(name)) script += strf("export {}={}\n", name, shell_quoted(environment.at(name)));
  }
  return script;
}

/// Takes the nodes that the user's own options exclude out of them.
std::vector<std::string> take_exclusions(std::vector<std::string>& words) {
  std::vector<std::string> lists;
  std::vector<std::string> rest;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& word = words[i];
    if ((word == "-x" || word == "--exclude") && i + 1 < words.size()) {
      lists.push_back(words[++i]);
    } else if (word.starts_with("--exclude=") || word.starts_with("-x")) {
      lists.push_back(word.substr(word[1] == 'x' ? 2 : word.find('=') + 1));
    } else {
      rest.push_back(word);
    }
  }
  words = std::move(rest);
  return lists;
}

}  // namespace

bool asks_for_gpus(const std::vector<std::string>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& word = arguments[i];
    const auto option = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    const auto value = option != word ? word.substr(option.size() + (word.starts_with("--") ? 1 : 0))
                                      : (i + 1 < arguments.size() ? arguments[i + 1] : "");
    const bool counts_gpus = option == "-G" || option == "--gpus" || option.starts_with("--gpus-per-");
    const bool lists_resources = option == "--gres" || option == "--tres-per-task";
    for (const auto& item : split(value, ',')) {
      const bool is_none = item == "0" || item.ends_with(":0") || item.ends_with("=0");
      const bool is_gpu = mentions_any(item.substr(0, item.find_first_of(":=")), {"gpu", "mps", "shard"}) ||
                          item.starts_with("gres:gpu");
      if (!is_none && (counts_gpus || (lists_resources && is_gpu))) return true;
    }
  }
  return false;
}

std::vector<std::string> sbatch_command(const Launch& launch, const std::string& folder) {
  const auto& spec = launch.spec;
  std::vector<std::string> words{"sbatch", "--job-name=" + replace_all(spec.name, "\n", " "),
                                 strf("--nodes={}", spec.nodes)};
  // Not for one node, where Lightning would take SLURM_NTASKS to mean that srun starts its processes.
  if (spec.nodes > 1) words.emplace_back("--ntasks-per-node=1");
  if (const auto gpus = spec.gpus.value_or(spec.gpu_memory ? 1 : 0); gpus > 0)
    words.push_back(strf("--gres=gpu:{}", gpus));
  if (spec.cpus) words.push_back(strf("--cpus-per-task={}", *spec.cpus));
  if (spec.memory) words.push_back(strf("--mem={}M", (*spec.memory + mib - 1) / mib));
  for (const auto& [name, value] : spec.queue.options) words.push_back(strf("--{}={}", name, value));

  auto own = spec.queue.args;
  auto excluded = launch.faulty_nodes.empty() ? std::vector<std::string>() : take_exclusions(own);
  std::ranges::copy(launch.faulty_nodes, std::back_inserter(excluded));
  std::ranges::move(own, std::back_inserter(words));
  if (!excluded.empty()) words.push_back("--exclude=" + join(excluded, ","));
  // In CPU mode it must not wait for, or be charged for, GPUs that its own options ask for.
  if (launch.cpu_mode) {
    std::erase_if(words, [](const std::string& word) {
      return contains(word, "=") && (word.starts_with("--gpu") || word.starts_with("--gres=gpu"));
    });
  }

  const Folder files{{folder}};
  words.insert(words.end(), {"--parsable", "--hold", "--no-requeue", "--export=ALL", "--chdir=" + spec.workdir,
                             "--output=" + replace_all(files.slurm_output(), "%", "%%"), files.batch_script()});
  return words;
}

std::string batch_script(const std::string& shim, const Handle& handle) {
  const Folder folder{{handle.folder}};
  return strf("#!/bin/sh\n_shim={}\n_folder={}\n_id={}\n_record={}\n_tag={}{}", shell_quoted(shim),
              shell_quoted(folder.path), shell_quoted(folder.slurm_id()), shell_quoted(folder.exit_record()),
              shell_quoted(attempt::process_tag(handle.token)), around_shim);
}

Environment sbatch_environment(Environment environment) {
  const bool from_a_job = environment.contains("SLURM_JOB_ID");
  std::erase_if(environment, [&](const auto& variable) {
    const std::string& name = variable.first;
    const bool finds_slurm = name.starts_with("SLURM_CONF") || name == "SLURM_JWT" || name == "SLURM_CLUSTERS";
    const bool changes_answers = name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") ||
                                 name.starts_with("SINFO_") || name == "SBATCH_WAIT" || name == "SBATCH_ARRAY_INX";
    return is_device_variable(name) || name == "HOSTNAME" || name == attempt::token_variable ||
           name.starts_with("TRAINCTL_ALLOCATION") || changes_answers ||
           (from_a_job && name.starts_with("SLURM") && !finds_slurm);
  });
  return environment;
}

std::vector<std::string> node_command(const Launch& launch) {
  const auto& spec = launch.spec;
  const auto setup = join(spec.queue.setup, "\n");
  const auto devices = device_assignments(launch.record.environment);
  auto script = strf("{}{}{}{}{}{}", before_setup, contains(setup, "module") ? define_module : "", setup, after_setup,
                     devices, spec.nodes > 1 ? rendezvous : "");
  script += "exec ";
  if (spec.nodes > 1 && !launch.spreads_itself) {
    script += strf(
        "srun --nodes={0} --ntasks={0} --ntasks-per-node=1 --kill-on-bad-exit=1 --export=ALL --input=none "
        "bash --norc -c {1} bash ",
        spec.nodes, shell_quoted(devices + std::string(on_each_node)));
  }
  script += R"("${trainctl_command[@]}")";
  std::vector<std::string> words{"bash", "--norc", "-e", "-c", "--", script, "bash"};
  std::ranges::copy(launch.record.arguments, std::back_inserter(words));
  return words;
}

}  // namespace trainctl::executors::slurm
