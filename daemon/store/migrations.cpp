#include "store/migrations.hpp"

#include "model/error.hpp"
#include "model/text.hpp"

namespace trainctl::store {

const std::vector<std::string>& migrations() {
  static const std::vector<std::string> steps{R"(
    CREATE TABLE jobs (
      id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused
      name BLOB NOT NULL,
      ended INTEGER,                         -- milliseconds since the epoch; NULL while unfinished
      record BLOB NOT NULL                   -- JSON: model/job_json.hpp
    );
    CREATE INDEX jobs_by_name ON jobs (name, id);
    CREATE INDEX jobs_by_end ON jobs (ended, id);

    -- What never changes, apart from what does, so that an update does not rewrite the environment.
    CREATE TABLE submissions (
      job INTEGER PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
      request_key BLOB UNIQUE,               -- the client's, which makes sending a request again safe
      spec BLOB NOT NULL,                    -- JSON in the shape of a job file
      submitter BLOB NOT NULL                -- JSON; holds secrets
    );
  )",
                                              R"(
    -- The settings that a job came to, for the next one like it. They outlive the job.
    CREATE TABLE lessons (
      command BLOB NOT NULL,                 -- fingerprints, as are the next two: workspace/identity.hpp
      identity BLOB NOT NULL,
      machine BLOB NOT NULL,
      job INTEGER NOT NULL,
      first BLOB NOT NULL,                   -- JSON: model/job_json.hpp, as is the next
      settings BLOB NOT NULL,
      UNIQUE (command, identity, machine)
    );

    -- The queue's own state: whether it is draining, and which cards are resting.
    CREATE TABLE notes (key BLOB PRIMARY KEY, value BLOB NOT NULL);
  )"};
  return steps;
}

std::size_t check_version(Database& database, const std::vector<std::string>& steps) {
  std::size_t version = 0;
  database.run("PRAGMA user_version", {}, [&](const Row& row) { version = static_cast<std::size_t>(row.integer(0)); });
  if (version > steps.size()) {
    throw Error(Fault::store,
                strf("the database {} is of a newer trainctl (schema {}, and this one knows {}); it was left "
                     "as it is: upgrade trainctl",
                     database.path(), version, steps.size()));
  }
  return version;
}

void migrate(Database& database, const std::vector<std::string>& steps) {
  for (auto version = check_version(database, steps); version < steps.size(); ++version) {
    database.transaction([&] { database.script(strf("{}; PRAGMA user_version = {}", steps[version], version + 1)); });
  }
}

}  // namespace trainctl::store
