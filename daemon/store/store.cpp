#include "store/store.hpp"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "job/job_json.hpp"
#include "os/file.hpp"
#include "store/opening.hpp"
#include "store/salvage.hpp"

namespace trainctl::store {
namespace {

Value end_of(const Job& job) { return job.ended ? Value(job.ended->time_since_epoch().count()) : Value(nullptr); }

std::optional<JobId> first_of(const std::vector<JobId>& ids) {
  return ids.empty() ? std::nullopt : std::optional(ids[0]);
}

}  // namespace

Store::Store(const std::string& path) : database_(open_database(path, repair_)), set_aside_(set_aside_beside(path)) {}

std::optional<std::string> Store::set_aside() const {
  const auto found = std::ranges::find_if(set_aside_, os::exists);
  return found == set_aside_.end() ? std::nullopt : std::optional(*found);
}

JobId Store::next_id() { return last_id_given(database_) + 1; }

void Store::insert(Job& job, const std::string& spec, const Submitter& submitter, const std::string& key,
                   std::optional<JobId> same_as) {
  together([&] {
    const auto holder =
        same_as ? first_of(ids("SELECT holder FROM whole_submissions WHERE job = ?", {*same_as})) : std::nullopt;
    const auto text = holder ? "" : encode(submitter_to_json(submitter));
    database_.run("INSERT INTO jobs (name, record) VALUES (?, ?)", {job.name, encode_job(job)});
    job.id = database_.last_id();
    database_.run("INSERT INTO submissions (job, request_key, spec, submitter) VALUES (?, ?, ?, ?)",
                  {job.id, key.empty() ? Value(nullptr) : Value(key), spec, holder ? Value(*holder) : Value(text)});
  });
}

// The submitter goes to the newest job that shares it, which is likely to be the last to go.
void Store::pass_on_submitter(JobId holder) {
  const auto sharers =
      ids("SELECT job FROM submissions WHERE typeof(submitter) = 'integer' AND submitter = ?", {holder});
  if (sharers.empty()) return;
  // In a damaged database, the holder's row may be missing.
  database_.run(
      "UPDATE submissions SET submitter = coalesce((SELECT submitter FROM submissions WHERE job = ?), '') "
      "WHERE job = ?",
      {holder, sharers.back()});
  database_.run("UPDATE submissions SET submitter = ? WHERE typeof(submitter) = 'integer' AND submitter = ?",
                {sharers.back(), holder});
}

void Store::update(const Job& job) {
  database_.run("UPDATE jobs SET ended = ?, record = ? WHERE id = ?", {end_of(job), encode_job(job), job.id});
}

void Store::remove(const std::vector<JobId>& ids) {
  database_.transaction([&] {
    for (const JobId id : ids) {
      database_.run(
          "UPDATE notices SET (spec, submitter) = (SELECT spec, submitter FROM whole_submissions WHERE job = ?1) "
          "WHERE job = ?1 AND spec IS NULL",
          {id});
      pass_on_submitter(id);
      database_.run("DELETE FROM jobs WHERE id = ?", {id});
    }
  });
  database_.script("PRAGMA wal_checkpoint(TRUNCATE)");
}

std::optional<Job> Store::find(JobId id) {
  std::optional<Job> found;
  database_.run("SELECT record, name, ended FROM jobs WHERE id = ?", {id}, [&](const Row& row) {
    Job job;
    try {
      job = decode_job(row.bytes(0));
    } catch (const std::exception& error) {
      job.name = row.bytes(1);
      job.reason = strf("its record in the database cannot be read: {}", error.what());
      if (row.integer(2) != 0) job.ended = Time(Millis(row.integer(2)));
      job.state = job.ended ? State::failed : State::held;
    }
    job.id = id;
    found = std::move(job);
  });
  return found;
}

std::string Store::submitted(const std::string& column, JobId id) {
  std::string text;
  database_.run(strf("SELECT {} FROM whole_submissions WHERE job = ?", column), {id},
                [&](const Row& row) { text = row.bytes(0); });
  if (text.empty()) throw Error(Fault::no_such_job, strf("there is no job {}", id));
  return text;
}

std::string Store::spec_of(JobId id) { return submitted("spec", id); }

Submitter Store::submitter_of(JobId id) { return submitter_from_json(decode(submitted("submitter", id))); }

std::vector<JobId> Store::ids(const std::string& sql, const std::vector<Value>& parameters) {
  std::vector<JobId> found;
  database_.run(sql, parameters, [&](const Row& row) { found.push_back(row.integer(0)); });
  std::ranges::sort(found);
  return found;
}

std::optional<JobId> Store::job_with_key(const std::string& key) {
  return first_of(ids("SELECT job FROM submissions WHERE request_key = ?", {key}));
}

std::optional<JobId> Store::newest_named(const std::string& name) {
  return first_of(ids("SELECT id FROM jobs WHERE name = ? ORDER BY id DESC LIMIT 1", {name}));
}

std::vector<JobId> Store::unfinished() { return ids("SELECT id FROM jobs WHERE ended IS NULL", {}); }

std::vector<JobId> Store::last_ended(std::int64_t count) {
  return ids("SELECT id FROM jobs WHERE ended IS NOT NULL ORDER BY ended DESC, id DESC LIMIT ?", {count});
}

std::vector<JobId> Store::ended_by(Time time) {
  return ids("SELECT id FROM jobs WHERE ended <= ?", {time.time_since_epoch().count()});
}

std::vector<JobId> Store::ended_after(Time time) {
  return ids("SELECT id FROM jobs WHERE ended > ?", {time.time_since_epoch().count()});
}

std::vector<JobId> Store::between(JobId first, JobId last) {
  return ids("SELECT id FROM jobs WHERE id BETWEEN ? AND ?", {first, last});
}

std::vector<JobId> Store::named_after(const std::string& name, JobId after) {
  return ids("SELECT id FROM jobs WHERE name = ? AND id > ?", {name, after});
}

void Store::unlearn(const std::string& command, const std::string& identity, const std::string& machine) {
  database_.run("DELETE FROM lessons WHERE command = ? AND identity = ? AND machine = ?", {command, identity, machine});
}

void Store::learn(const std::string& command, const Lesson& lesson) {
  together([&] {
    database_.run("INSERT OR REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?)",
                  {command, lesson.identity, lesson.machine, lesson.job, encode_settings(lesson.first),
                   encode_settings(lesson.settings)});
    database_.run("DELETE FROM lessons WHERE rowid <= ? - 10000", {database_.last_id()});
  });
}

std::vector<Lesson> Store::lessons(const std::string& command) {
  std::vector<Lesson> found;
  database_.run("SELECT job, identity, machine, first, settings FROM lessons WHERE command = ?", {command},
                [&](const Row& row) {
                  try {
                    found.push_back({row.integer(0), row.bytes(1), row.bytes(2), decode_settings(row.bytes(3)),
                                     decode_settings(row.bytes(4))});
                  } catch (const std::exception&) {
                    return;  // The next such job learns the lesson again.
                  }
                });
  return found;
}

std::int64_t Store::forget(const std::optional<std::string>& command) {
  const auto which = command ? Value(*command) : Value(nullptr);
  const auto jobs = ids("SELECT DISTINCT job FROM lessons WHERE command = coalesce(?, command)", {which});
  if (!jobs.empty()) database_.run("DELETE FROM lessons WHERE command = coalesce(?, command)", {which});
  return std::ssize(jobs);
}

std::map<std::string, std::string> Store::notes() {
  std::map<std::string, std::string> found;
  database_.run("SELECT key, value FROM notes", {}, [&](const Row& row) { found[row.bytes(0)] = row.bytes(1); });
  return found;
}

void Store::set_note(const std::string& key, const std::optional<std::string>& value) {
  if (value) {
    database_.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", {key, *value});
  } else {
    database_.run("DELETE FROM notes WHERE key = ?", {key});
  }
}

void Store::add_notice(const DueNotice& notice, std::string_view event, const Job& job) {
  database_.run("INSERT INTO notices (job, channel, receiver, event, record) VALUES (?, ?, ?, ?, ?)",
                {notice.job, notice.channel, notice.receiver, event, encode_job(job)});
}

std::vector<DueNotice> Store::notices_after(std::int64_t id) {
  std::vector<DueNotice> found;
  database_.run("SELECT id, job, channel, receiver FROM notices WHERE id > ? ORDER BY id", {id},
                [&](const Row& row) { found.push_back({row.integer(0), row.integer(1), row.bytes(2), row.bytes(3)}); });
  return found;
}

NoticeContent Store::content_of_notice(std::int64_t id) {
  NoticeContent content;
  database_.run(
      "SELECT event, record, coalesce(n.spec, s.spec), coalesce(n.submitter, s.submitter) "
      "FROM notices n LEFT JOIN whole_submissions s USING (job) WHERE id = ?",
      {id}, [&](const Row& row) {
        content = {row.bytes(0), decode_job(row.bytes(1)), row.bytes(2), submitter_from_json(decode(row.bytes(3)))};
      });
  return content;
}

void Store::remove_notice(std::int64_t id) {
  const bool held_secrets = !ids("SELECT id FROM notices WHERE id = ? AND spec IS NOT NULL", {id}).empty();
  database_.run("DELETE FROM notices WHERE id = ?", {id});
  if (held_secrets) database_.script("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace trainctl::store
