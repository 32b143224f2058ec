// The commands that show jobs: status and explain.
#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/explanation.hpp"
#include "client/terminal.hpp"
#include "client/views.hpp"
#include "model/text.hpp"

namespace trainctl::client {

int status(const Options& options) {
  const auto result = Connection().call("job.list", {{"jobs", options.jobs}, {"all", options.all}});
  if (options.json) {
    print_json(result);
    return exit_status::done;
  }
  const auto jobs = jobs_in(result);
  if (jobs.empty()) {
    remark("there are no jobs; `trainctl run -- COMMAND` or `trainctl submit FILE` starts one");
    return exit_status::done;
  }
  const auto now = std::chrono::floor<Millis>(std::chrono::system_clock::now());
  print_raw(status_table(jobs, now, options.jobs.empty() ? terminal_width() : std::nullopt));
  if (options.jobs.empty()) return exit_status::done;
  for (const auto& job : jobs) {
    for (const auto& warning : job.warnings)
      print_line(strf("Warning for job {}: {}.", job.id, printable(warning.text)));
  }
  return exit_status::done;
}

int explain(const Options& options) {
  auto result = Connection().call("job.list", {{"jobs", options.jobs}});
  const auto jobs = jobs_in(result);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    result["jobs"][i]["advice"] = advice_for(jobs[i]);
    result["jobs"][i]["job_file"] = lines_for_job_file(jobs[i]);
    if (!options.json) print_raw((i == 0 ? "" : "\n") + explanation(jobs[i]));
  }
  if (options.json) print_json(jobs.size() == 1 ? result["jobs"][0] : result);
  return exit_status::done;
}

}  // namespace trainctl::client
