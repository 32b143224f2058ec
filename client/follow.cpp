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

/// Walks through a job's attempts, a piece of output at a time.
class Reading {
 public:
  Reading(int first, const Follower& follower) : index_(static_cast<std::size_t>(first - 1)), follower_(&follower) {}

  /// Returns false when there is nothing to do until the log grows or the job changes.
  bool advance(const Job& job) {
    if (index_ >= job.attempts.size()) return false;
    const auto& attempt = job.attempts[index_];
    // A first attempt is taken back, before it starts, if there are learned settings for it.
    if (std::exchange(path_, attempt.log) != attempt.log) log_.reset();
    if (!log_) log_.emplace(attempt.log);
    if (const auto piece = log_->read(); !piece.empty()) {
      follower_->on_output(attempt, piece);
      return true;
    }
    // `job` is older than the read above, so an attempt that it shows as over has been read whole.
    if (!attempt.diagnosis && !has_ended(job.state)) return false;
    if (follower_->on_attempt_end) follower_->on_attempt_end(attempt);
    log_.reset();
    ++index_;
    return true;
  }

 private:
  std::size_t index_;
  const Follower* follower_;
  std::string path_;
  std::optional<attempt::LogReader> log_;
};

}  // namespace

Json follow(Connection& daemon, JobId id, int first, const Follower& follower) {
  Reading reading(first, follower);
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
    if (reading.advance(job)) {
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
