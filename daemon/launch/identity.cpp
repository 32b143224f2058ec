#include "launch/identity.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobfile/job_schema.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"
#include "os/paths.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::launch {
namespace {

std::string fingerprint_all(const std::vector<std::string>& parts) {
  std::string all;
  for (const auto& part : parts) all += os::fingerprint(part);
  return os::fingerprint(all);
}

// The next two functions spell out what release 0.1 hashed. A key or a setting that is new joins them only where it
// differs from its default, so that the jobs without it keep their identity.

/// Keys that only say when the job runs, and for how long, are left out or have a fixed value.
std::string hashed_keys(Spec spec) {
  static const auto fixed = Json::parse(R"({"name": "", "notify": null, "slurm": null,
      "retry": {"backoff": "2000ms", "max_attempts": 20, "stall_timeout": null},
      "stop": {"grace": "30000ms", "signal": "SIGTERM"}})");
  static const auto copied = split(
      "/workdir /command /env /notebook /parameters /kernel /hook /executor /expect /batch_size/start /batch_size/min "
      "/grad_accum /workers /precision /device /knobs/batch_size /knobs/grad_accum /knobs/workers /knobs/precision "
      "/knobs/device /resources/memory /resources/cpus /resources/gpus /resources/gpu_memory /resources/nodes "
      "/retry/cpu_fallback /retry/keep_results /checkpoint/glob /checkpoint/args /slurm/setup /slurm/args "
      "/slurm/partition /slurm/account /slurm/time /slurm/qos /slurm/constraint",
      ' ');
  spec.env.erase(workspace::notebook_copy_variable);
  spec.queue.options.erase("time");
  const auto document = jobfile::job_document(spec);
  Json hashed = fixed;
  for (const auto& path : copied) {
    if (const Json::json_pointer key(path); document.contains(key)) hashed[key] = document[key];
  }
  if (settings::placeholders_used(spec).contains("name")) hashed["name"] = spec.name;
  if (!spec.checkpoint.enabled) hashed["checkpoint"] = false;
  if (spec.notebook) hashed["output"] = "";
  return encode(hashed);
}

std::string hashed_settings(const Settings& first) {
  auto text = strf(R"({{"cpu_mode":{},"memory_growth":false)", first.cpu_mode);
  for (const Setting setting : {Setting::batch_size, Setting::grad_accum, Setting::workers, Setting::precision}) {
    if (const auto value = first.values.text(setting))
      text += strf(R"(,"{}":{})", name_of(setting), jobfile::value_as_json(setting, *value).dump());
  }
  return text + "}";
}

/// The folders of installed packages have their versions in their names.
void add_packages(const Spec& spec, const settings::Survey& survey, std::vector<std::string>& parts) {
  const auto& environment = survey.inputs.environment;
  std::set<std::string> prefixes{spec.workdir + "/.venv", value_in(environment, "HOME") + "/.local"};
  std::set<std::string> programs{"python", "python3"};
  for (const auto& program : survey.programs) programs.insert(program.call.words.at(0).text);
  for (const auto& name : programs) {
    if (const auto path = os::find_program(name, value_in(environment, "PATH"), spec.workdir)) {
      prefixes.insert(os::parent_of(os::parent_of(*path)));
    }
  }
  for (const auto& prefix : prefixes) {
    parts.push_back(prefix);
    for (const char* pattern : {"lib/python*/*-packages/*-info", "local/lib/python*/*-packages/*-info"}) {
      std::ranges::move(os::expand(prefix, pattern), std::back_inserter(parts));
    }
  }
  for (const char* name : {"PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) parts.push_back(value_in(environment, name));
}

}  // namespace

std::string command_key(const std::string& command, const std::string& workdir) {
  return fingerprint_all({command, workdir});
}

std::string identity_of(const Spec& spec, const settings::Survey& survey) {
  std::vector parts{hashed_keys(spec), hashed_settings(first_settings(spec, survey.knobs))};
  for (const auto& script : scripts_in(spec.command)) {
    parts.push_back(survey.inputs.read(path_from(spec.workdir, script)).value_or(settings::File{}).text);
  }
  for (const auto& program : survey.programs) {
    parts.push_back(program.source);
    for (const auto& document : program.documents) parts.push_back(document.file.text);
    // The entries have the values of variables, and of Hydra's files.
    for (const auto& entry : program.entries) {
      if (!entry.is_inherited) parts.push_back(strf("{}={}", entry.key, entry.value));
    }
  }
  add_packages(spec, survey, parts);
  return fingerprint_all(parts);
}

std::string machine_key(const std::vector<Gpu>& cards, const std::string& driver) {
  std::vector<std::string> parts;
  parts.reserve(cards.size() + 2);
  for (const auto& card : cards) parts.push_back(strf("{} {}", card.model, (card.total + (gib / 2)) / gib));
  std::ranges::sort(parts);
  parts.push_back(driver);
  parts.push_back(os::os_version());
  return fingerprint_all(parts);
}

}  // namespace trainctl::launch
