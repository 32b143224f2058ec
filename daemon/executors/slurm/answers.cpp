#include "executors/slurm/answers.hpp"

#include <algorithm>
#include <csignal>

#include "base/text.hpp"

namespace trainctl::executors::slurm {
namespace {

std::optional<EndedBy> end_meant_by(std::string_view state) {
  if (is_listed(state, " TIMEOUT DEADLINE ")) return EndedBy::timeout;
  if (state == "OUT_OF_MEMORY") return EndedBy::memory;
  if (is_listed(state, " NODE_FAIL BOOT_FAIL PREEMPTED CANCELLED ")) return EndedBy::lost;
  return std::nullopt;
}

/// The state that slurmstepd's notices in a job's output announce, or "". They outlive Slurm's memory of the job.
std::string state_announced_in(std::string_view output) {
  if (contains(output, "DUE TO TIME LIMIT")) return "TIMEOUT";
  if (contains(output, "DUE TO PREEMPTION")) return "PREEMPTED";
  if (contains(output, "DUE TO NODE FAILURE")) return "NODE_FAIL";
  if (mentions_any(output, {"oom_kill event", "oom-kill event", "exceeded memory limit", "exceeded job memory limit"}))
    return "OUT_OF_MEMORY";
  return contains(output, " CANCELLED AT ") ? "CANCELLED" : "";
}

/// Slurm may signal the job before the shim, and a job that then saves and exits with 0 has not finished.
bool has_finished(const Exit& exit, const Traces& traces) {
  const auto announced = state_announced_in(traces.output.value_or(""));
  return exit.succeeded() && (announced.empty() || announced == "OUT_OF_MEMORY");
}

}  // namespace

std::vector<Listed> read_queue(std::string_view text) {
  std::vector<Listed> jobs;
  for (const auto& line : split(text, '\n')) {
    const auto fields = split(line, '|');
    const auto id = fields.size() < 5 ? std::nullopt : parse_integer(trim(fields[0]));
    if (id) jobs.push_back({*id, fields[1], fields[2], fields[3], join({fields.begin() + 4, fields.end()}, "|")});
  }
  return jobs;
}

std::optional<std::int64_t> read_job_id(std::string_view text) {
  std::optional<std::int64_t> id;
  // Without its newline, the last line may be half a number.
  for (const auto& line : split(text.substr(0, text.rfind('\n') + 1), '\n')) {
    if (const auto number = parse_integer(trim(line.substr(0, line.find(';')))); number > 0) id = number;
  }
  return id;
}

bool is_final(std::string_view state) { return is_listed(state, " COMPLETED FAILED ") || end_meant_by(state); }

bool may_pass(std::string_view errors) {
  return mentions_any(
      errors, {"unable to contact slurm controller", "socket timed out", "temporarily", "try again",
               "connection refused", "connection reset", "communication connection failure",
               "zero bytes were transmitted", "standby mode", "maxsubmitjob", "grpsubmitjobs", "did not end within"});
}

std::string in_brief(std::string_view errors) {
  std::vector<std::string> lines;
  for (const auto& line : split(errors, '\n')) {
    std::string words(trim(line));
    if (!words.empty() && std::ranges::count(lines, words) == 0) lines.push_back(std::move(words));
    if (lines.size() == 100) break;
  }
  return shorten(join(lines, "; "), 1000);
}

bool has_several(const std::string& nodes) { return QueueEntry{.nodes = nodes}.has_several_nodes(); }

bool speaks_for_itself(const Traces& traces) {
  if (!traces.record) return false;
  const auto& exit = traces.record->exit;
  if (traces.record->kind != Outcome::Kind::ended || has_finished(exit, traces)) return true;
  // An srun that was killed leaves its tasks for Slurm to end.
  if (exit.by == EndedBy::cancel) return !has_several(traces.nodes) || exit.signal != SIGKILL;
  // Its other nodes must be done before another attempt begins.
  if (has_several(traces.nodes) || !state_announced_in(traces.output.value_or("")).empty()) return false;
  if (exit.by != EndedBy::job) return exit.by != EndedBy::lost;
  return exit.status() != 128 + SIGTERM && exit.status() != 128 + SIGKILL && exit.oom_kills.value_or(0) == 0;
}

Outcome conclude(const Traces& traces, const Listed& last, Outcome cut_off, const std::string& state_folder) {
  auto outcome = traces.record.value_or(std::move(cut_off));
  auto& exit = outcome.exit;
  const bool is_ours = exit.by != EndedBy::job && exit.by != EndedBy::lost;
  if (outcome.kind != Outcome::Kind::ended || has_finished(exit, traces) || is_ours) return outcome;
  // The first node's counters say nothing of the others.
  if (has_several(traces.nodes) && exit.oom_kills == 0) exit.oom_kills.reset();

  // Where Slurm polls for memory, and has no cgroup for it, its state is FAILED or CANCELLED.
  const auto announced = state_announced_in(traces.output.value_or(""));
  const auto state = last.state.empty() || announced == "OUT_OF_MEMORY" ? announced : last.state;
  if (const auto by = end_meant_by(state)) {
    exit.by = *by;
    exit.queue_end = named<QueueEnd>(state);
  } else if (!traces.record && !traces.started && !state.empty()) {
    exit.by = EndedBy::start_error;
    exit.queue_end = traces.output ? QueueEnd::not_started : QueueEnd::not_shared;
    exit.start_error =
        traces.output
            ? strf("trainctl-shim did not start on {}: {}", last.nodes, in_brief(*traces.output))
            : strf(
                  "Slurm ran it on {}, which wrote nothing to the state folder {}, so that folder is not shared with "
                  "the nodes",
                  last.nodes, state_folder);
  }
  return outcome;
}

}  // namespace trainctl::executors::slurm
