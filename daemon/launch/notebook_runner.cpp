#include "launch/notebook_runner.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobfile/parameters.hpp"
#include "os/file.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::launch {
namespace {

Json failures_of(const Job& job) {
  Json failures = Json::array();
  for (const auto& attempt : job.attempts) {
    if (!attempt.diagnosis || !attempt.remedy) continue;
    failures.push_back({{"number", attempt.number},
                        {"cause", name_of(attempt.diagnosis->cause)},
                        {"summary", attempt.diagnosis->summary},
                        {"evidence", attempt.diagnosis->evidence},
                        {"remedy", name_of(*attempt.remedy)},
                        {"decision", attempt.decision}});
  }
  return failures;
}

Json history_of(const workspace::AttemptPlan& plan) {
  const Job none;
  const auto& job = plan.record == nullptr ? none : *plan.record;
  Json in_force = Json::array();
  for (const Remedy remedy : plan.settings.in_force) in_force.emplace_back(name_of(remedy));
  return {{"job", plan.job},
          {"attempt", plan.attempt},
          {"failures", failures_of(job)},
          {"learned_from", job.learned_from ? Json(*job.learned_from) : Json()},
          {"in_force", in_force},
          {"altered", job.altered}};
}

}  // namespace

Command prepare_notebook(const Spec& spec, const settings::NotebookChanges& changes, const workspace::AttemptPlan& plan,
                         Environment& environment) {
  static const std::vector<std::pair<std::string_view, std::string_view>> files{
#include "notebook.inc"
  };
  const auto notebook = spec.notebook.value_or(Notebook{});
  Json sources = Json::object();
  for (const auto& [index, source] : changes.sources) sources[std::to_string(index)] = source;
  const Json instructions{{"kernel", notebook.kernel},
                          {"parameters", jobfile::parameters_document(changes.parameters)},
                          {"sources", std::move(sources)},
                          {"history", history_of(plan)}};
  const auto folder = plan.attempt_folder + "/notebook";
  os::make_folders(folder);
  for (const auto& [name, source] : files) os::replace_file(path_from(folder, name), source);
  os::replace_file(folder + "/plan.json", to_display_json(instructions));

  // Paths are bytes, which JSON cannot carry.
  environment[workspace::notebook_copy_variable] = workspace::copy_of(spec);
  environment["TRAINCTL_NOTEBOOK_ORIGINAL"] = notebook.path;
  environment["TRAINCTL_NOTEBOOK_OUTPUT"] = plan.notebook_output;
  environment["TRAINCTL_NOTEBOOK_RUNNER"] = folder;
  return {{R"(. "$TRAINCTL_NOTEBOOK_RUNNER/start.sh")"}, true};
}

}  // namespace trainctl::launch
