#include "client/job_list.hpp"

#include "job/job_json.hpp"

namespace trainctl::client {

std::optional<JobList> fetch_job_list_since(Connection& daemon, bool all, const std::string& generation) {
  const auto result = daemon.call("job.overview", {{"all", all}, {"since", generation}});
  if (!result.contains("briefs")) return std::nullopt;
  JobList job_list{.generation = result.at("generation")};
  job_list.job_rows = read_rows(result.at("briefs").get_ref<const std::string&>());
  for (const auto& warning : result.value("warnings", Json::array()))
    job_list.alerts.push_back(warning.value("text", ""));
  for (const auto& job : result.at("running")) job_list.running.emplace(job.at("id"), job_from_json(job));
  return job_list;
}

JobList fetch_job_list(Connection& daemon, bool all) {
  return fetch_job_list_since(daemon, all, "").value_or(JobList{});
}

}  // namespace trainctl::client
