// A thin layer over SQLite. Every failure is an Error(store) that names the file.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace trainctl::store {

/// Strings are bound as blobs, since they need not be UTF-8.
using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view>;

/// The file's content is broken. A full or read-only disk, or a lock, is a plain Error.
class Damage : public Error {
 public:
  explicit Damage(const std::string& message) : Error(Fault::store, message) {}
};

/// A file that is left beside a database in which damage was met, for whoever opens that database next.
inline std::string damage_mark_of(const std::string& path) { return path + ".suspect"; }
/// 0 if there is no such file.
std::uintmax_t size_of_file(const std::string& path);

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string bytes(int column) const;
  /// All the columns. Their strings last only as long as the row.
  [[nodiscard]] std::vector<Value> values() const;

 private:
  sqlite3_stmt* statement_;
};

class Database {
 public:
  explicit Database(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Statements without parameters or results.
  void script(const std::string& sql);
  /// One statement, which is prepared once and kept.
  void run(const std::string& sql, const std::vector<Value>& parameters = {},
           const std::function<void(const Row&)>& each_row = nullptr);
  /// The first column of the last row; 0 for NULL, or without a row.
  std::int64_t number(const std::string& sql);
  /// Commits what `work` did, or undoes it all if `work` throws. A nested call joins the outer transaction.
  void transaction(const std::function<void()>& work);

  /// Keeps closing from moving the write-ahead log into the file.
  void leave_untouched() const;

  [[nodiscard]] std::int64_t last_id() const;
  /// How many rows have been changed since the database was opened.
  [[nodiscard]] std::int64_t changes() const;

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int code) const;

  std::string path_;
  bool in_transaction_ = false;
  std::unique_ptr<sqlite3, Close> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace trainctl::store
