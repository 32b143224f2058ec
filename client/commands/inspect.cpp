// The commands that show jobs: status and explain.
#include <algorithm>
#include <ranges>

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

// So that a listing's cost does not grow with the history.
constexpr int most_with_warnings = 20;
constexpr int most_successes = 3;

void print_table(const std::vector<Row>& rows, bool whole) {
  print_raw(status_table(rows, {terminal_width(), wants_colour(), whole || !prints_to_terminal()}));
}

/// Of the newest jobs that their briefs do not tell enough of: those with warnings, and those whose success may hide
/// a loss that turned NaN.
Glances look_into(Connection& daemon, const std::vector<Brief>& briefs, Time now) {
  std::map<JobId, bool> reads_log;
  int successes = 0;
  int with_warnings = 0;
  for (const auto& brief : std::views::reverse(briefs)) {
    if (brief.state == State::succeeded && ++successes <= most_successes) {
      reads_log[brief.id] = true;
    } else if (brief.state != State::running && brief.warnings > 0 && ++with_warnings <= most_with_warnings) {
      reads_log[brief.id] = false;
    }
  }
  Glances glances;
  if (reads_log.empty()) return glances;
  Json ids = Json::array();
  for (const auto& entry : reads_log) ids.push_back(entry.first);
  try {
    for (const auto& job : jobs_in(daemon.call("job.list", {{"jobs", ids}}))) {
      glances.emplace(job.id, reads_log[job.id] ? read_glance(job, now) : glance_at(job, std::nullopt));
    }
  } catch (const Error& error) {
    // One was cleaned just now, and the briefs will do.
    if (error.fault() != Fault::no_such_job) throw;
  }
  return glances;
}

void print_overview(Connection& daemon, bool all) {
  const auto overview = fetch_overview(daemon, all);
  for (const auto& alert : overview.alerts) remark("warning: " + alert);
  if (overview.briefs.empty()) {
    remark("there are no jobs; `trainctl run -- COMMAND` or `trainctl submit FILE` starts one");
    return;
  }
  const auto now = current_time();
  auto glances = look_into(daemon, overview.briefs, now);
  for (const auto& [id, job] : overview.running) glances.emplace(id, read_glance(job, now));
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
  for (const auto& alert : result.value("warnings", Json::array())) remark("warning: " + alert.value("text", ""));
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
