// The commands that queue jobs: submit, run and retry.
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <set>
#include <system_error>
#include <thread>

#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/explanation.hpp"
#include "client/follow.hpp"
#include "client/job_input.hpp"
#include "client/terminal.hpp"
#include "client/views.hpp"
#include "config/job_schema.hpp"
#include "model/error.hpp"
#include "model/job_json.hpp"
#include "model/text.hpp"
#include "platform/signal_pipe.hpp"
#include "workspace/code.hpp"
#include "workspace/inspection.hpp"

namespace trainctl::client {
namespace {

JobId queue(Connection& daemon, const Spec& spec) {
  const auto submitter = capture_submitter(spec);
  auto doubts = doubts_about(spec, submitter, daemon.paths());
  // Most jobs ask for nothing that their command could lack, and their submission stays quick.
  if (!spec.knobs.empty() || !spec.checkpoint.args.empty() || platform::exists(daemon.paths().knobs())) {
    std::ranges::move(workspace::inspect(spec, submitter, daemon.paths().knobs()).doubts, std::back_inserter(doubts));
  }
  for (const auto& doubt : doubts) remark("warning: " + doubt.text);
  const Json params{{"spec", config::job_document(spec)},
                    {"submitter", submitter_to_json(submitter)},
                    {"key", new_request_key()},
                    {"code", workspace::fingerprint_code(spec)}};
  return daemon.call("job.submit", params).at("ids").at(0);
}

void print_ids(const std::vector<JobId>& ids, const Options& options) {
  if (options.json) {
    print_json({{"ids", ids}});
  } else {
    for (const JobId id : ids) print_line(std::to_string(id));
  }
}

/// What `run` shows: the job's output, with trainctl's remarks on lines of their own.
class Narrator {
 public:
  explicit Narrator(bool json) : json_(json) {}

  void output(std::string_view bytes) {
    if (json_) {
      platform::write_all(STDERR_FILENO, bytes);
    } else {
      print_raw(bytes);
    }
    mid_line_ = !bytes.ends_with('\n');
  }

  void say(const std::string& text) {
    if (std::exchange(mid_line_, false)) platform::write_all(STDERR_FILENO, "\n");
    remark(text);
  }

  void attempt_ended(const Attempt& attempt) {
    if (!attempt.diagnosis || !attempt.remedy || attempt.remedy == Remedy::stop) return;
    say(strf("attempt {} failed ({}): {}", attempt.number, name_of(attempt.diagnosis->cause),
             attempt.diagnosis->summary));
    say(strf("attempt {} ({}): {}", attempt.number + 1, name_of(*attempt.remedy), attempt.decision));
  }

  void job_ended(const Job& job) {
    if (job.state == State::succeeded && job.attempts.size() == 1 && job.warnings.empty()) return;
    say(headline(job));
    for (const auto& warning : job.warnings) say("warning: " + warning.text);
    if (job.state != State::failed || job.attempts.empty()) return;
    for (const auto& [remedy, why] : job.attempts.back().skipped) say(strf("{} was skipped: {}", name_of(remedy), why));
    for (const auto& line : advice_for(job)) say(line);
  }

 private:
  bool json_;
  bool mid_line_ = false;
};

/// Cancels the job at the first signal and kills it at the second. It has a thread of its own, since the main one may
/// be stuck writing to a pipe that nobody reads.
[[noreturn]] void cancel_on_signals(platform::SignalPipe& signals, const platform::Paths& paths, JobId id,
                                    std::atomic<int>& received) {
  for (;;) {
    pollfd ready{signals.fd(), POLLIN, 0};
    ::poll(&ready, 1, -1);
    const auto signal = signals.take();
    if (!signal) continue;
    const bool again = received.exchange(*signal) != 0;
    try {
      Connection(paths).call("job.cancel", {{"jobs", {id}}, {"now", again}});
      if (!again) remark("cancelling the job; interrupt again to kill it at once");
    } catch (const std::exception& error) {
      remark(strf("job {} could not be cancelled: {}", id, error.what()));
    }
    if (!again) continue;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::_Exit(128 + *signal);
  }
}

std::vector<Job> jobs_to_retry(Connection& daemon, const Options& options) {
  if (options.jobs.empty() && !options.failed) throw Error(Fault::usage, "name the jobs to retry, or give --failed");
  auto jobs = jobs_in(daemon.call("job.list", {{"jobs", options.jobs}, {"all", true}}));
  std::set<JobId> retried;
  for (const auto& job : jobs) {
    if (job.retry_of && options.jobs.empty()) retried.insert(*job.retry_of);
  }
  if (options.failed)
    std::erase_if(jobs, [&](const Job& job) { return job.state != State::failed || retried.contains(job.id); });
  for (const auto& job : jobs) {
    if (has_ended(job.state)) continue;
    throw Error(Fault::wrong_state,
                strf("job {} is {}, and only a job that has ended can be retried", job.id, name_of(job.state)));
  }
  return jobs;
}

}  // namespace

int submit(const Options& options) {
  Connection daemon;
  print_ids({queue(daemon, load_spec(options, daemon.paths()))}, options);
  return exit_status::done;
}

int run(const Options& options) {
  Connection daemon;
  const auto spec = load_spec(options, daemon.paths());
  // Before the submission, so that there is no moment at which Ctrl-C leaves a job behind.
  const auto signals = std::make_shared<platform::SignalPipe>(std::initializer_list<int>{SIGINT, SIGTERM});
  const auto received = std::make_shared<std::atomic<int>>(0);
  std::signal(SIGPIPE, SIG_IGN);
  const JobId id = queue(daemon, spec);
  std::thread([signals, received, id, paths = daemon.paths()] {
    cancel_on_signals(*signals, paths, id, *received);
  }).detach();
  Narrator narrator(options.json);
  const auto first = jobs_in(daemon.call("job.watch", {{"job", id}})).at(0);
  const bool waits = first.state == State::queued && first.attempts.empty();
  narrator.say(waits ? headline(first) : strf("job {} ({})", id, spec.name));

  Json result;
  try {
    result = follow(daemon, id, 1,
                    {.on_output = [&](const Attempt&, std::string_view bytes) { narrator.output(bytes); },
                     .on_attempt_end = [&](const Attempt& attempt) { narrator.attempt_ended(attempt); }});
  } catch (const std::system_error& error) {
    throw Error(Fault::internal,
                strf("{}; job {} goes on, and `trainctl logs -f {}` follows it", error.what(), id, id));
  }
  const auto job = job_from_json(result);
  narrator.job_ended(job);
  if (options.json) print_json(result);
  if (job.state == State::succeeded) return exit_status::done;
  return job.exit_code.value_or(*received != 0 ? 128 + *received : exit_status::job_failed);
}

int retry(const Options& options) {
  Connection daemon;
  // All are checked before any is queued.
  std::vector<Json> requests;
  for (const auto& job : jobs_to_retry(daemon, options)) {
    const auto spec = amend_spec(daemon.call("job.spec", {{"job", job.id}}).at("spec"), options);
    requests.push_back({{"job", job.id},
                        {"spec", config::job_document(spec)},
                        {"restart", options.restart},
                        {"key", new_request_key()},
                        {"code", workspace::fingerprint_code(spec)}});
  }
  std::vector<JobId> ids;
  ids.reserve(requests.size());
  for (const auto& request : requests) ids.push_back(daemon.call("job.retry", request).at("ids").at(0));
  if (ids.empty()) remark("there is no failed job to retry");
  print_ids(ids, options);
  return exit_status::done;
}

}  // namespace trainctl::client
