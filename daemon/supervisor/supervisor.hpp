#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "execution/executor.hpp"
#include "model/json.hpp"
#include "platform/paths.hpp"
#include "runtime/loop.hpp"
#include "scheduling/queue.hpp"
#include "store/store.hpp"
#include "supervisor/jobs.hpp"
#include "supervisor/launching.hpp"
#include "supervisor/live_settings.hpp"
#include "supervisor/transitions.hpp"

namespace trainctl::supervisor {

/// Moves jobs through their states, by joining the store, the executor and the pure deciders.
///
/// Each step is stored before it is acted on, so a new daemon can carry on from any of them. A step that cannot be
/// stored is tried again later; any other exception ends that one job. Requests throw Error.
class Supervisor {
 public:
  Supervisor(runtime::Loop& loop, store::Store& store, execution::Executor& executor, platform::Paths paths);

  /// Picks up where the last daemon left off. Calls `ready` once the attempts that ended meanwhile have been dealt
  /// with, so that no client is told of one as running.
  void resume(std::function<void()> ready);

  struct Origin {
    std::string key;   ///< One that was seen before gives that request's job again.
    std::string code;  ///< As workspace::fingerprint_code found it; empty for none.
  };

  /// `document` has the shape of a job file.
  JobId submit(const Json& document, const Submitter& submitter, const Origin& origin);
  /// A new job from `document`, or else the old job's, with the old job's submitter. It resumes from the old job's
  /// checkpoints unless told to `restart`.
  JobId retry(JobId old, const std::optional<Json>& document, bool restart, const Origin& origin);
  void cancel(JobId id, Urgency urgency);
  /// Removes ended jobs and their logs. `done` gets a function that throws if that failed.
  void clean(const std::vector<JobId>& ids, const std::function<void(const std::function<void()>&)>& done);

  Jobs& jobs() { return jobs_; }
  store::Store& store() { return *store_; }
  /// The jobs as clients see them: with their logs' paths, and what each queued one waits for.
  std::vector<Job> view(const std::vector<JobId>& ids);

 private:
  JobId add(Job job, const Spec& spec, const Submitter& submitter, const Origin& origin);
  void step(JobId id, const std::function<void()>& action);
  /// `again` is what to do later if the trouble may pass.
  void on_trouble(JobId id, const std::exception& error, const std::function<void()>& again);

  scheduling::Plan plan(std::int64_t max_parallel) const;
  void schedule_soon();
  void schedule();
  void wake_at(Time time);

  void adopt(JobId id);
  void caught_up_with(JobId id);
  void prepare(JobId id);
  void launch(JobId id, const Preparation& preparation);
  void share_checkpoints_of(JobId id);
  void on_silence(JobId id, execution::Silence silence);
  void on_outcome(JobId id, const execution::Outcome& outcome);
  void examine_soon(JobId id);
  void conclude(JobId id, const Findings& findings);

  [[nodiscard]] const Jobs::Entry& entry(JobId id) const { return jobs_.unfinished().at(id); }
  [[nodiscard]] execution::Handle handle(JobId id) const;

  runtime::Loop* loop_;
  store::Store* store_;
  execution::Executor* executor_;
  platform::Paths paths_;
  LiveSettings settings_;
  Jobs jobs_;
  std::set<JobId> behind_;  ///< What `ready_` waits for.
  std::set<JobId> preparing_;
  std::function<void()> ready_;
  bool pass_is_posted_ = false;
  std::optional<Time> alarm_;
};

}  // namespace trainctl::supervisor
