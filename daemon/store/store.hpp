#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/job.hpp"
#include "store/database.hpp"

namespace trainctl::store {

/// Which notice is due, without what it says.
struct DueNotice {
  std::int64_t id = 0;
  JobId job = 0;
  std::string channel;
  std::string receiver;  ///< Equal for all notices that go to one command, URL or desktop.
};

/// All that sending a notice takes, secrets included.
struct NoticeContent {
  std::string event;
  Job job;  ///< As the event left it.
  std::string spec;
  Submitter submitter;
};

/// Jobs on disk. A change has been synced when its call returns; a call that throws Error(store) changed nothing.
/// The file is locked for as long as the Store lives.
class Store {
 public:
  /// Sets a damaged database aside, and refuses a newer schema: see opening.hpp.
  explicit Store(const std::string& path);

  /// The path of the newest damaged database that was set aside, now or earlier, until the user has removed them all.
  [[nodiscard]] std::optional<std::string> set_aside() const;
  /// For the log: what this opening did about damage. Empty if there was no damage.
  [[nodiscard]] const std::string& repair() const { return repair_; }

  /// Makes all the changes of `work`, or none, with one sync.
  void together(const std::function<void()>& work) { database_.transaction(work); }

  /// Differs after each change.
  [[nodiscard]] std::int64_t changes() const { return database_.changes(); }

  /// The id that `insert` will give next.
  JobId next_id();
  /// Gives the job its id. `key` may be empty. `same_as` is a job that is known to have the same submitter, which is
  /// then not stored again.
  void insert(Job& job, const std::string& spec, const Submitter& submitter, const std::string& key,
              std::optional<JobId> same_as = std::nullopt);
  void update(const Job& job);
  /// Leaves nothing of these jobs' environments in the database's files, once their notices, and the other jobs
  /// that share them, have been removed too.
  void remove(const std::vector<JobId>& ids);

  /// A job whose record cannot be read comes back with only its id, name and a reason: failed, or held if unfinished.
  std::optional<Job> find(JobId id);
  std::string spec_of(JobId id);
  Submitter submitter_of(JobId id);

  std::optional<JobId> job_with_key(const std::string& key);
  std::optional<JobId> newest_named(const std::string& name);
  /// Each list of ids is in ascending order.
  std::vector<JobId> unfinished();
  std::vector<JobId> last_ended(std::int64_t count);
  std::vector<JobId> ended_by(Time time);
  std::vector<JobId> ended_after(Time time);
  std::vector<JobId> between(JobId first, JobId last);
  std::vector<JobId> named_after(const std::string& name, JobId after);

  /// Only the newest 10,000 lessons are kept.
  void learn(const std::string& command, const Lesson& lesson);
  /// Lessons that cannot be read are left out.
  std::vector<Lesson> lessons(const std::string& command);
  /// Removes the lessons of one command, or all. Returns how many jobs they came from.
  std::int64_t forget(const std::optional<std::string>& command);
  void unlearn(const std::string& command, const std::string& identity, const std::string& machine);

  std::map<std::string, std::string> notes();
  void set_note(const std::string& key, const std::optional<std::string>& value);

  void add_notice(const DueNotice& notice, std::string_view event, const Job& job);
  /// In the order of their ids, which only ever grow.
  std::vector<DueNotice> notices_after(std::int64_t id);
  NoticeContent content_of_notice(std::int64_t id);
  void remove_notice(std::int64_t id);

 private:
  std::vector<JobId> ids(const std::string& sql, const std::vector<Value>& parameters);
  std::string submitted(const std::string& column, JobId id);
  void pass_on_submitter(JobId holder);

  std::string repair_;
  Database database_;
  std::vector<std::string> set_aside_;
};

}  // namespace trainctl::store
