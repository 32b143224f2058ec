#include "store/opening.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <optional>

#include "base/text.hpp"
#include "os/file.hpp"
#include "store/migrations.hpp"
#include "store/salvage.hpp"

namespace trainctl::store {
namespace {

constexpr std::string_view aside_infix = ".damaged-";
constexpr std::uintmax_t smallest_page = 512;

std::string jobs_beside(const std::string& path) { return os::parent_of(path) + "/jobs"; }

JobId highest_folder(const std::string& path) {
  JobId highest = 0;
  for (const auto& name : os::list_folder(jobs_beside(path)))
    highest = std::max(highest, parse_integer(name).value_or(0));
  return highest;
}

/// SQLite takes some truncated files for a new database, and deletes their log; others it fills up with zeros.
bool is_cut_short(const std::string& path) {
  const auto size = size_of_file(path);
  const bool has_log = size_of_file(path + "-wal") > 0;
  if (size == 0) return has_log || highest_folder(path) > 0;
  // A full disk can stop a page on its way from the log, which then still has it.
  return size < smallest_page || (size % smallest_page != 0 && !has_log);
}

/// Damage in these rows would keep the daemon from starting itself or a job, or from answering a plain `status`.
void read_what_a_start_needs(Database& database) {
  database.script(
      "SELECT * FROM jobs LEFT JOIN whole_submissions ON job = id WHERE ended IS NULL;"
      "SELECT * FROM jobs WHERE ended IS NOT NULL ORDER BY ended DESC, id DESC LIMIT 20;"
      "SELECT * FROM notes; SELECT * FROM notices; SELECT * FROM lessons ORDER BY command, identity, machine");
}

Database open_sound(const std::string& path) {
  Database database(path);
  // An exclusive lock also lets the write-ahead log do without shared memory, which NFS lacks.
  database.script("PRAGMA locking_mode = EXCLUSIVE");
  if (!has_its_schema(database, migrations())) {
    database.leave_untouched();
    throw Damage(strf("the schema of the database {} is damaged", path));
  }
  check_version(database, migrations());
  database.script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
      "PRAGMA cache_size = -1024; PRAGMA fullfsync = ON");
  migrate(database, migrations());
  read_what_a_start_needs(database);
  // The database, or its log, may have been deleted. Listing all folders at every start would be too slow.
  const JobId last = last_id_given(database);
  if (last == 0 || os::exists(strf("{}/{}", jobs_beside(path), last + 1)))
    give_ids_above(database, highest_folder(path));
  return database;
}

std::optional<Database> open_unless_damaged(const std::string& path) {
  if (!os::exists(path)) {
    ::unlink(damage_mark_of(path).c_str());
  } else if (os::exists(damage_mark_of(path)) || is_cut_short(path)) {
    return std::nullopt;
  }
  try {
    return open_sound(path);
  } catch (const Damage&) {
    return std::nullopt;
  }
}

void move_if_there(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) os::throw_errno("move", from);
}

/// Sets the damaged file aside and returns its new path. Repeated after a crash at any point, this gives the same path.
std::string swap_in(const std::string& salvaged, const std::string& path) {
  const auto made = std::chrono::nanoseconds(os::change_time(salvaged).value_or(0));
  const auto time = format_time(Time(std::chrono::floor<Millis>(made)));
  auto aside = strf("{}{}{}Z", path, aside_infix, replace_all(time.substr(0, time.find('.')), ":", ""));
  while (os::exists(path) && os::exists(aside)) aside += '+';
  move_if_there(path + "-wal", aside + "-wal");
  move_if_there(path, aside);
  ::unlink(damage_mark_of(path).c_str());
  os::sync_path(os::parent_of(path));
  move_if_there(salvaged, path);
  os::sync_path(os::parent_of(path));
  return aside;
}

}  // namespace

Database open_database(const std::string& path, std::string& repair) {
  const auto salvaged = path + ".salvaged";
  std::string outcome;
  if (!os::exists(salvaged)) {
    if (auto database = open_unless_damaged(path)) return std::move(*database);
    const auto [kept, lost] = salvage(path, salvaged, highest_folder(path));
    outcome = strf("; {} could be read from it", count_of(kept, "job"));
    if (lost > 0) outcome += strf(", and at least {} could not", lost);
  }
  repair = strf("the database was damaged, and has been set aside as {}{}. All logs are still in {}",
                swap_in(salvaged, path), outcome, jobs_beside(path));
  return open_sound(path);
}

std::vector<std::string> set_aside_beside(const std::string& path) {
  std::vector<std::string> found;
  const auto prefix = strf("{}{}", base_name(path), aside_infix);
  for (const auto& name : os::list_folder(os::parent_of(path))) {
    if (name.starts_with(prefix) && !name.ends_with("-wal") && !name.ends_with("-shm"))
      found.push_back(path_from(os::parent_of(path), name));
  }
  std::ranges::sort(found, std::greater());
  return found;
}

}  // namespace trainctl::store
