#include "workspace/identity.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "config/job_schema.hpp"
#include "model/job_json.hpp"
#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/glob.hpp"
#include "platform/gpus.hpp"
#include "platform/paths.hpp"
#include "platform/process.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::workspace {
namespace {

std::string fingerprint_all(const std::vector<std::string>& parts) {
  std::string all;
  for (const auto& part : parts) all += platform::fingerprint(part);
  return platform::fingerprint(all);
}

/// Without what only says when the job runs, and for how long.
Spec as_it_trains(Spec spec) {
  if (!knobs::placeholders_used(spec).contains("name")) spec.name.clear();
  spec.priority = 0;
  spec.after.clear();
  spec.timeout.reset();
  spec.stop = {};
  spec.notify = {};
  spec.env.erase(notebook_copy_variable);
  if (spec.notebook) spec.notebook->output.clear();
  spec.slurm.options.erase("time");
  spec.retry = {.cpu_fallback = spec.retry.cpu_fallback, .keep_results = spec.retry.keep_results};
  return spec;
}

/// The folders of installed packages have their versions in their names.
void add_packages(const Spec& spec, const knobs::Survey& survey, std::vector<std::string>& parts) {
  const auto& environment = survey.surroundings.environment;
  std::set<std::string> prefixes{spec.workdir + "/.venv", value_in(environment, "HOME") + "/.local"};
  std::set<std::string> programs{"python", "python3"};
  for (const auto& program : survey.programs) programs.insert(program.call.words.at(0).text);
  for (const auto& name : programs) {
    if (const auto path = platform::find_program(name, value_in(environment, "PATH"), spec.workdir)) {
      prefixes.insert(platform::parent_of(platform::parent_of(*path)));
    }
  }
  for (const auto& prefix : prefixes) {
    parts.push_back(prefix);
    for (const char* pattern : {"lib/python*/*-packages/*-info", "local/lib/python*/*-packages/*-info"}) {
      std::ranges::move(platform::expand(prefix, pattern), std::back_inserter(parts));
    }
  }
  for (const char* name : {"PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) parts.push_back(value_in(environment, name));
}

}  // namespace

std::string command_key(const std::string& command, const std::string& workdir) {
  return fingerprint_all({command, workdir});
}

std::string identity_of(const Spec& spec, const knobs::Survey& survey) {
  std::vector parts{encode(config::job_document(as_it_trains(spec))),
                    encode_settings(first_settings(spec, survey.knobs))};
  for (const auto& script : scripts_in(spec.command)) {
    parts.push_back(survey.surroundings.read(path_from(spec.workdir, script)).value_or(knobs::File{}).text);
  }
  for (const auto& program : survey.programs) {
    parts.push_back(program.source);
    for (const auto& document : program.documents) parts.push_back(document.file.text);
    // These have the values of variables, and of Hydra's files.
    for (const auto& entry : program.entries) parts.push_back(strf("{}={}", entry.key, entry.value));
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
  parts.push_back(platform::os_version());
  return fingerprint_all(parts);
}

}  // namespace trainctl::workspace
