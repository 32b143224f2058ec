#include "store/database.hpp"

#include <sqlite3.h>

#include "model/error.hpp"
#include "model/text.hpp"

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

std::int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? "" : std::string(data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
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
  std::string advice;
  if (code == SQLITE_FULL || code == SQLITE_IOERR) advice = "; check the free space on its disk";
  if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT) advice = "; it was left as it is: move it away to start afresh";
  throw Error(Fault::store, strf("cannot use the database {}: {}{}", path_, sqlite3_errmsg(handle_.get()), advice));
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

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

std::int64_t Database::last_id() const { return sqlite3_last_insert_rowid(handle_.get()); }
std::int64_t Database::changes() const { return sqlite3_total_changes(handle_.get()); }

}  // namespace trainctl::store
