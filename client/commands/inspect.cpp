// The commands that show jobs: status and explain.
#include <algorithm>

#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/explanation.hpp"
#include "client/job_table.hpp"
#include "client/overview.hpp"
#include "client/progress.hpp"
#include "client/terminal.hpp"
#include "model/error.hpp"

namespace trainctl::client {
namespace {

/// So that a listing's cost does not grow with the history.
constexpr std::size_t most_looked_into = 20;

void print_table(const std::vector<Row>& rows, bool whole) {
  print_raw(status_table(rows, {terminal_width(), wants_colour(), whole || !prints_to_terminal()}));
}

/// The newest jobs that their briefs do not tell enough of: those with warnings, and those whose success may hide a
/// loss that turned NaN.
std::vector<Job> jobs_to_look_into(Connection& daemon, const std::vector<Brief>& briefs) {
  std::vector<JobId> ids;
  for (auto brief = briefs.rbegin(); brief != briefs.rend() && ids.size() < most_looked_into; ++brief) {
    if (brief->state == State::succeeded || (brief->state != State::running && brief->warnings > 0)) {
      ids.push_back(brief->id);
    }
  }
  if (ids.empty()) return {};
  try {
    return jobs_in(daemon.call("job.list", {{"jobs", ids}}));
  } catch (const Error& error) {
    if (error.fault() != Fault::no_such_job) throw;
    return {};  // One was cleaned just now.
  }
}

void print_overview(Connection& daemon, bool all) {
  const auto overview = fetch_overview(daemon, all);
  if (overview.briefs.empty()) {
    remark("there are no jobs; `trainctl run -- COMMAND` or `trainctl submit FILE` starts one");
    return;
  }
  const auto now = current_time();
  Glances glances;
  for (const auto& [id, job] : overview.running) glances.emplace(id, read_glance(job, now));
  for (const auto& job : jobs_to_look_into(daemon, overview.briefs)) glances.emplace(job.id, read_glance(job, now));
  const auto rows = rows_of(overview.briefs, glances, now, !all);
  print_table(rows, false);
  if (rows.size() < overview.briefs.size()) remark("`trainctl status NAME` or `--all` shows each job of a sweep");
}

void print_jobs(const std::vector<Job>& jobs) {
  const auto now = current_time();
  std::vector<Brief> briefs(jobs.size());
  std::ranges::transform(jobs, briefs.begin(), brief_of);
  Glances glances;
  for (const auto& job : jobs) glances.emplace(job.id, read_glance(job, now));
  print_table(rows_of(briefs, glances, now, false), true);
}

}  // namespace

int status(const Options& options) {
  Connection daemon;
  if (options.jobs.empty() && !options.json) {
    print_overview(daemon, options.all);
    return exit_status::done;
  }
  auto result = daemon.call("job.list", {{"jobs", options.jobs}, {"all", options.all}});
  if (options.json) {
    add_progress(result);
    print_json(result);
  } else {
    print_jobs(jobs_in(result));
  }
  return exit_status::done;
}

int explain(const Options& options) {
  auto result = Connection().call("job.list", {{"jobs", options.jobs}});
  add_progress(result);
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
