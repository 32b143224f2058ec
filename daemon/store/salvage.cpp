#include "store/salvage.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "job/job_json.hpp"
#include "os/file.hpp"
#include "store/migrations.hpp"

namespace trainctl::store {
namespace {

/// How far rows are looked for past the last id that is known: the largest sweep.
constexpr std::int64_t furthest_guess = 10'000;
/// A larger id is itself damage.
constexpr JobId largest_id = 1'000'000'000'000;
constexpr std::int64_t widest_gap = 1'000'000;

/// A temporary database's files, which hold secrets and so are removed after the work.
class Scratch {
 public:
  explicit Scratch(std::string path) : path_(std::move(path)) { clear(); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { clear(); }

  [[nodiscard]] const std::string& path() const { return path_; }
  void clear() const {
    for (const auto& name : {path_, path_ + "-wal", path_ + "-journal", damage_mark_of(path_)}) ::unlink(name.c_str());
  }

 private:
  std::string path_;
};

void copy_file(const std::string& from, const std::string& to) {
  const auto source = os::open_file(from, O_RDONLY);
  const auto copy = os::open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
  for (std::string block; os::read_some(source.get(), block, 1 << 20); block.clear()) {
    if (os::write_all(copy.get(), block) < block.size()) os::throw_errno("write", to);
  }
}

void copy_database(const std::string& from, const Scratch& to) {
  to.clear();
  copy_file(from, to.path());
  if (os::exists(from + "-wal")) copy_file(from + "-wal", to.path() + "-wal");
}

/// With `writable_schema`, SQLite reads a file that is shorter than its header says.
Database open_leniently(const std::string& path) {
  Database database(path);
  database.leave_untouched();
  database.script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON");
  return database;
}

bool has_schema(const std::string& path) {
  try {
    auto database = open_leniently(path);
    return database.number("PRAGMA user_version") != 0 && has_its_schema(database, migrations());
  } catch (const Error&) {
    return false;
  }
}

/// The first page says where each table begins, and the first schema's tables begin at the same place in every file.
void replace_first_page(const std::string& path) {
  const Scratch model(path + "-model");
  std::size_t page_size = 0;
  {
    Database database(model.path());
    migrate(database, {*migrations().begin()});
    page_size = static_cast<std::size_t>(database.number("PRAGMA page_size"));
  }
  auto page = os::read_all(os::open_file(model.path(), O_RDONLY).get(), page_size);
  page.replace(28, 4, 4, '\0');  // The number of pages; with 0, the file's size tells.
  const auto file = os::open_file(path, O_WRONLY);
  if (os::write_at(file.get(), 0, page) < page.size()) os::throw_errno("write", path);
}

/// Returns whether the query came to its end without meeting damage.
bool read_as_far_as_possible(Database& source, const std::string& sql, const std::vector<Value>& parameters,
                             const std::function<void(const Row&)>& each_row) {
  try {
    source.run(sql, parameters, each_row);
    return true;
  } catch (const Damage&) {
    return false;
  }
}

std::vector<std::string> first_column(Database& database, const std::string& sql) {
  std::vector<std::string> found;
  database.run(sql, {}, [&](const Row& row) { found.push_back(row.bytes(0)); });
  return found;
}

/// False where an entry of the schema is itself damaged.
bool can_prepare(Database& source, const std::string& query) {
  try {
    source.script(query + " LIMIT 0");
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// After a damaged page, each later id is tried until a row is found on a sound page.
void copy_table(Database& source, Database& target, const std::string& table, JobId highest) {
  const auto columns = first_column(target, strf("SELECT name FROM pragma_table_info('{}')", table));
  const auto select = strf("SELECT rowid, {} FROM {}", join(columns, ", "), table);
  const auto insert =
      strf("INSERT OR IGNORE INTO {} VALUES ({})", table, join(std::vector<std::string>(columns.size(), "?"), ", "));
  std::int64_t last = 0;
  const auto copy_row = [&](const Row& row) {
    if (row.integer(0) <= 0 || row.integer(0) > largest_id) return;
    const auto values = row.values();
    target.run(insert, {values.begin() + 1, values.end()});
    last = std::max(last, row.integer(0));
  };
  for (std::int64_t after = 0; after <= std::clamp(highest, last, last + widest_gap) + furthest_guess;
       after = std::max(after + 1, last)) {
    if (read_as_far_as_possible(source, select + " WHERE rowid > ? ORDER BY rowid", {after}, copy_row)) return;
  }
}

/// The jobs that the indexes know of, with their names where an index has them.
std::map<JobId, std::string> traces_in(Database& source) {
  std::map<JobId, std::string> names;
  for (const std::string query :
       {"SELECT id, name FROM jobs INDEXED BY jobs_by_name", "SELECT id, '' FROM jobs INDEXED BY jobs_by_end"}) {
    if (!can_prepare(source, query)) continue;
    read_as_far_as_possible(source, query, {}, [&](const Row& row) {
      if (row.integer(0) > 0 && row.integer(0) <= largest_id) names.try_emplace(row.integer(0), row.bytes(1));
    });
  }
  return names;
}

void add_lost_job(Database& target, JobId id, const std::string& name) {
  const auto now = current_time();
  const Job job{.name = name.empty() ? "unknown" : name,
                .state = State::failed,
                .reason = "its record was lost with a damaged database; it may have finished, or still be running",
                .hint = strf("If it had started, its logs are in {}/jobs/{}.", os::parent_of(target.path()), id),
                .cause = Cause::unknown,
                .submitted = now,
                .ended = now};
  target.run("INSERT OR IGNORE INTO jobs (id, name, ended, record) VALUES (?, ?, ?, ?)",
             {id, job.name, now.time_since_epoch().count(), encode_job(job)});
}

Salvage copy_rows(Database& source, Database& target, JobId highest) {
  auto traces = traces_in(source);
  if (!traces.empty()) highest = std::max(highest, traces.rbegin()->first);
  if (const std::string query = "SELECT seq FROM sqlite_sequence WHERE name = 'jobs'"; can_prepare(source, query)) {
    read_as_far_as_possible(source, query, {}, [&](const Row& row) {
      if (row.integer(0) <= largest_id) highest = std::max(highest, row.integer(0));
    });
  }
  for (const auto& table :
       first_column(target, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")) {
    copy_table(source, target, table, highest);
  }
  target.run("SELECT job FROM submissions", {}, [&](const Row& row) { traces.try_emplace(row.integer(0)); });
  target.run("SELECT id FROM jobs", {}, [&](const Row& row) { traces.erase(row.integer(0)); });
  const Salvage result{target.number("SELECT count(*) FROM jobs"), std::ssize(traces)};
  for (const auto& [id, name] : traces) add_lost_job(target, id, name);
  give_ids_above(target, highest);
  return result;
}

Salvage rebuild(const std::string& damaged, const std::string& path, JobId highest) {
  const Scratch copy(damaged + ".copy");
  copy_database(damaged, copy);
  if (!has_schema(copy.path())) {
    copy_database(damaged, copy);  // SQLite deletes the log of an empty file.
    replace_first_page(copy.path());
  }
  Database target(path);
  if (!has_schema(copy.path())) {
    migrate(target, migrations());
    give_ids_above(target, highest);
    return {};
  }
  auto source = open_leniently(copy.path());
  // The rows are copied in the schema that they were written in; the later migrations then run as usual.
  const auto version = check_version(source, migrations());
  migrate(target, {migrations().begin(), migrations().upper_bound(version)});
  Salvage result;
  target.transaction([&] { result = copy_rows(source, target, highest); });
  return result;
}

}  // namespace

Salvage salvage(const std::string& damaged, const std::string& target, JobId highest) {
  try {
    const Scratch fresh(damaged + ".new");
    const auto result = rebuild(damaged, fresh.path(), highest);
    if (std::rename(fresh.path().c_str(), target.c_str()) != 0) os::throw_errno("create", target);
    return result;
  } catch (const std::exception& error) {
    throw Error(Fault::store, strf("the database {} is damaged, and was left as it is, since it cannot be rebuilt: {}",
                                   damaged, error.what()));
  }
}

JobId last_id_given(Database& database) {
  return database.number("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'");
}

void give_ids_above(Database& database, JobId id) {
  if (id <= last_id_given(database)) return;
  database.run("UPDATE sqlite_sequence SET seq = ? WHERE name = 'jobs'", {id});
  if (last_id_given(database) != id) database.run("INSERT INTO sqlite_sequence VALUES ('jobs', ?)", {id});
}

}  // namespace trainctl::store
