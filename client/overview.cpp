#include "client/overview.hpp"

#include "model/job_json.hpp"

namespace trainctl::client {

std::optional<Overview> fetch_overview_since(Connection& daemon, bool all, const std::string& generation) {
  const auto result = daemon.call("job.overview", {{"all", all}, {"since", generation}});
  if (!result.contains("briefs")) return std::nullopt;
  Overview overview{.generation = result.at("generation")};
  overview.briefs = read_briefs(result.at("briefs").get_ref<const std::string&>());
  for (const auto& warning : result.value("warnings", Json::array()))
    overview.alerts.push_back(warning.value("text", ""));
  for (const auto& job : result.at("running")) overview.running.emplace(job.at("id"), job_from_json(job));
  return overview;
}

Overview fetch_overview(Connection& daemon, bool all) {
  return fetch_overview_since(daemon, all, "").value_or(Overview{});
}

}  // namespace trainctl::client
