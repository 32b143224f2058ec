#include "store/migrations.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace trainctl::store {

const Migrations& migrations() {
  static const Migrations steps{{4, R"(
    -- The order of these statements gives each table the first page that it has in the files of release 0.1.
    CREATE TABLE jobs (
      id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused
      name BLOB NOT NULL,
      ended INTEGER,                         -- milliseconds since the epoch; NULL while unfinished
      record BLOB NOT NULL,                  -- JSON: core/job/job_json.hpp
      brief BLOB
    );
    CREATE INDEX jobs_by_name ON jobs (name, id);
    CREATE INDEX jobs_by_end ON jobs (ended, id, brief);
    -- What never changes, apart from what does, so that an update does not rewrite the environment.
    CREATE TABLE submissions (
      job INTEGER PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
      request_key BLOB UNIQUE,               -- the client's, which makes sending a request again safe
      spec BLOB NOT NULL,                    -- JSON in the shape of a job file
      submitter BLOB NOT NULL                -- JSON; holds secrets
    );
    -- The settings that a job came to, for the next job like it. They outlive the job.
    CREATE TABLE lessons (
      command BLOB NOT NULL,                 -- three fingerprints: daemon/launch/identity.hpp
      identity BLOB NOT NULL,
      machine BLOB NOT NULL,
      job INTEGER NOT NULL,
      first BLOB NOT NULL,                   -- two Settings as JSON: core/job/job_json.hpp
      settings BLOB NOT NULL,
      UNIQUE (command, identity, machine)
    );
    -- The queue's own state: whether it is draining, and which cards are resting.
    CREATE TABLE notes (key BLOB PRIMARY KEY, value BLOB NOT NULL);
    -- Notices that are due, one for each channel. They outlive a job that is cleaned.
    CREATE TABLE notices (
      id INTEGER PRIMARY KEY AUTOINCREMENT,  -- only ever grows
      job INTEGER NOT NULL,
      channel BLOB NOT NULL,
      receiver BLOB NOT NULL,                -- a fingerprint of the command or URL
      event BLOB NOT NULL,
      record BLOB NOT NULL,                  -- the job as the event left it
      spec BLOB,                             -- both NULL until the job's submission is removed
      submitter BLOB
    );
    CREATE INDEX notices_by_job ON notices (job);
  )"},
                                {5, R"(
    DROP INDEX jobs_by_end;
    ALTER TABLE jobs DROP COLUMN brief;
    CREATE INDEX jobs_by_end ON jobs (ended, id);
    -- A submission's `submitter` may be the id of another job, whose row holds the JSON for both. So the jobs of a sweep,
    -- and retries, store their environment once.
    CREATE INDEX submissions_by_holder ON submissions (submitter) WHERE typeof(submitter) = 'integer';
    CREATE VIEW whole_submissions AS
      SELECT own.job, own.spec, holder.job AS holder, holder.submitter FROM submissions own JOIN submissions holder
      ON holder.job = iif(typeof(own.submitter) = 'integer', own.submitter, own.job);
  )"}};
  return steps;
}

std::int64_t check_version(Database& database, const Migrations& steps) {
  const auto version = database.number("PRAGMA user_version");
  if (version > steps.rbegin()->first) {
    database.leave_untouched();
    throw Error(Fault::store,
                strf("the database {} is of a newer trainctl (schema {}, and this one knows {}); it was left "
                     "as it is: upgrade trainctl",
                     database.path(), version, steps.rbegin()->first));
  }
  return version;
}

bool has_its_schema(Database& database, const Migrations& steps) {
  const auto version = database.number("PRAGMA user_version");
  // No trainctl sets application_id, which lies beside the version in the header, so a value there shows damage.
  if (version > steps.rbegin()->first) return database.number("PRAGMA application_id") == 0;
  if (version != 0 && !steps.contains(version)) return false;
  const auto names_in = [](Database& one) {
    std::set<std::string> names;
    one.run(
        "SELECT m.name || '.' || c.name FROM sqlite_master m, pragma_table_info(m.name) c UNION ALL "
        "SELECT m.name || '>' || k.[table] || '.' || k.[to] FROM sqlite_master m, pragma_foreign_key_list(m.name) k",
        {}, [&](const Row& row) { names.insert(row.bytes(0)); });
    return names;
  };
  const auto found = names_in(database);
  if (version == 0) return found.empty();
  Database model(":memory:");
  migrate(model, {steps.begin(), steps.upper_bound(version)});
  return std::ranges::includes(found, names_in(model));
}

void migrate(Database& database, const Migrations& steps) {
  for (auto step = steps.upper_bound(check_version(database, steps)); step != steps.end(); ++step) {
    database.transaction([&] { database.script(strf("{}; PRAGMA user_version = {}", step->second, step->first)); });
  }
}

}  // namespace trainctl::store
