#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "store/store.hpp"

namespace trainctl::supervisor {

/// The unfinished jobs, in memory, kept in step with the store: a change is on disk before anyone can see it.
class Jobs {
 public:
  struct Entry {
    Job job;
    Spec spec;
    std::string obstacle;  ///< How a job of its `after` ended, if it was not in success.
  };
  using Observer = std::function<void(const Job&)>;
  using Recorder = std::function<void(const Entry& before, const Job& after)>;

  /// Loads the unfinished jobs. One whose spec cannot be read is held.
  explicit Jobs(store::Store& store);

  [[nodiscard]] const std::map<JobId, Entry>& unfinished() const { return unfinished_; }
  [[nodiscard]] std::vector<JobId> unfinished_ids() const;

  /// Any job, unfinished or ended. Throws Error(no_such_job).
  [[nodiscard]] Job get(JobId id) const;
  /// An id, or a name for its newest job or all of that one's sweep. Never empty; throws Error(no_such_job).
  [[nodiscard]] std::vector<JobId> resolve(const std::string& reference) const;
  /// The newest job for each of its sweep's combinations, in the order of their ids; or itself alone.
  [[nodiscard]] std::vector<JobId> with_its_sweep(JobId id) const;
  /// The job's last retry of the same name, or the job itself.
  [[nodiscard]] JobId newest_retry_of(JobId id) const;

  /// A job of the entry's `after` that keeps the entry from starting.
  [[nodiscard]] std::optional<JobId> awaited_by(const Entry& entry) const;
  /// The jobs that can never start, since a job of their `after` did not succeed.
  [[nodiscard]] std::vector<JobId> doomed() const;

  /// Stores all the entries or none, with consecutive ids.
  std::vector<JobId> add(std::vector<Entry> entries, const Submitter& submitter, const std::string& key,
                         std::optional<JobId> same_submitter_as);
  /// Applies `transition` to an unfinished job, stores the result, and tells the observer.
  /// If anything throws, the job is as it was.
  void change(JobId id, const std::function<void(Job&)>& transition);
  /// The same for those of these that are unfinished, all or none.
  void change_all(const std::vector<JobId>& ids, const std::function<void(Job&)>& transition);
  /// A change that leaves the state alone, and so may be made to an ended job too. Ignores one that has been cleaned.
  void amend(JobId id, const std::function<void(Job&)>& amendment);

  void observe(Observer observer) { observer_ = std::move(observer); }
  /// It is called inside the transaction of each change, so what it stores is stored with the change or not at all.
  void record_with(Recorder recorder) { recorder_ = std::move(recorder); }

 private:
  using Obstacles = std::map<std::pair<JobId, JobId>, std::string>;

  void keep(Entry entry, Obstacles& known);
  void doom_dependents_of(const std::vector<Job>& changed);

  store::Store* store_;
  std::set<JobId> dependents_;  ///< The unfinished jobs that have an `after`.
  std::map<JobId, Entry> unfinished_;
  Observer observer_;
  Recorder recorder_;
};

}  // namespace trainctl::supervisor
