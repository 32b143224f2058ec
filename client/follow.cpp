#include "client/follow.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "attempt/log.hpp"
#include "job/job_json.hpp"

namespace trainctl::client {
namespace {

constexpr Millis shortest_pause(5);
constexpr Millis longest_pause(100);

}  // namespace

Json follow(Connection& daemon, JobId id, int first, const Follower& follower) {
  auto index = static_cast<std::size_t>(first - 1);
  std::string path;
  attempt::LogReader log(path);
  std::optional<Json> answer = daemon.call("job.watch", {{"job", id}});
  Json latest;
  Job job;
  for (Millis pause = shortest_pause;;) {
    if (answer) {
      latest = std::move(answer->at("jobs").at(0));
      job = job_from_json(latest);
      answer.reset();
      if (follower.on_change) follower.on_change(job);
      if (!has_ended(job.state)) daemon.send("job.watch", {{"job", id}, {"revision", job.revision}});
    }
    const auto* attempt = index < job.attempts.size() ? &job.attempts[index] : nullptr;
    // The path changes with the index, and when a first attempt is replaced by another with learned settings.
    if (attempt != nullptr && std::exchange(path, attempt->log) != attempt->log) log = attempt::LogReader(path);
    if (const auto piece = attempt == nullptr ? "" : log.read(); !piece.empty()) {
      follower.on_output(*attempt, piece);
      pause = shortest_pause;
    } else if (attempt != nullptr && (attempt->diagnosis || has_ended(job.state))) {
      // `job` is older than the read above, so an attempt that `job` shows as over has been read whole.
      follower.on_attempt_end(*attempt);
      ++index;
      pause = shortest_pause;
    } else if (has_ended(job.state)) {
      return latest;
    } else {
      answer = daemon.receive(job.state == State::running ? std::optional(pause) : std::nullopt);
      pause = std::min(pause * 2, longest_pause);
    }
  }
}

}  // namespace trainctl::client
