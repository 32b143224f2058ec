#include "store/database.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <sqlite3.h>

#include "base/text.hpp"
#include "os/file.hpp"

namespace trainctl::store {
namespace {

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *number);
  if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_blob64(statement, index, bytes->empty() ? "" : bytes->data(), bytes->size(), nullptr);
  }
  return sqlite3_bind_null(statement, index);
}

void rewind(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

}  // namespace

std::uintmax_t size_of_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? static_cast<std::uintmax_t>(status.st_size) : 0;
}

std::int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? "" : std::string(data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
}

std::vector<Value> Row::values() const {
  std::vector<Value> all(static_cast<std::size_t>(sqlite3_column_count(statement_)));
  for (int column = 0; auto& value : all) {
    if (const int type = sqlite3_column_type(statement_, column); type == SQLITE_INTEGER) {
      value = integer(column);
    } else if (type != SQLITE_NULL) {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
      value = std::string_view(data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
    }
    ++column;
  }
  return all;
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(std::string path) : path_(std::move(path)) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  handle_.reset(handle);
  check(code);
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  const std::string problem = sqlite3_errmsg(handle_.get());
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT || problem == "unsupported file format") {
    leave_untouched();
    os::try_open(damage_mark_of(path_), O_WRONLY | O_CREAT);
    throw Damage(
        strf("the database {} is damaged ({}); run `trainctl daemon stop`: jobs go on running, and the next command "
             "sets the file aside and keeps all that can be read",
             path_, problem));
  }
  const auto* advice = code == SQLITE_FULL || code == SQLITE_IOERR ? "; check the free space on its disk" : "";
  throw Error(Fault::store, strf("cannot use the database {}: {}{}", path_, problem, advice));
}

void Database::leave_untouched() const {
  // An empty log was made by opening, and should go.
  if (size_of_file(path_ + "-wal") > 0) sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(const std::string& sql, const std::vector<Value>& parameters,
                   const std::function<void(const Row&)>& each_row) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr));
    kept.reset(prepared);
  }
  const std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> statement(kept.get(), rewind);
  for (int index = 0; const auto& parameter : parameters) check(bind(statement.get(), ++index, parameter));
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (each_row) each_row(Row(statement.get()));
  }
  check(code);
}

std::int64_t Database::number(const std::string& sql) {
  std::int64_t found = 0;
  run(sql, {}, [&](const Row& row) { found = row.integer(0); });
  return found;
}

void Database::transaction(const std::function<void()>& work) {
  if (in_transaction_) return work();
  run("BEGIN IMMEDIATE");
  in_transaction_ = true;
  try {
    work();
    in_transaction_ = false;
    run("COMMIT");
  } catch (...) {
    in_transaction_ = false;
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

std::int64_t Database::last_id() const { return sqlite3_last_insert_rowid(handle_.get()); }
std::int64_t Database::changes() const { return sqlite3_total_changes(handle_.get()); }

}  // namespace trainctl::store
