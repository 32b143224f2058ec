// An attempt's log, kept within a size limit.
//
// Output is appended to the log until only a reserve of the limit is left. From there on it goes round a ring in a
// second file, which is folded into the log when the attempt ends. So a log within the limit is the output byte for
// byte, a longer one is its beginning, one line about the gap, and its end, and a reader can follow either live.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/file.hpp"

namespace trainctl::attempt {

class LogWriter {
 public:
  /// The most that `append` takes at once.
  static constexpr std::size_t max_chunk = std::size_t{64} * 1024;

  LogWriter(std::string path, std::int64_t limit);

  /// Never fails: what the disk does not take is counted.
  void append(std::string_view data);

  [[nodiscard]] std::int64_t written() const { return written_; }
  [[nodiscard]] std::int64_t unwritten() const { return unwritten_; }

 private:
  std::size_t append_to_ring(std::string_view data);

  std::string path_;
  os::Fd log_;
  os::Fd ring_;
  std::int64_t reserve_;
  std::int64_t head_;
  std::int64_t written_ = 0;
  std::int64_t unwritten_ = 0;
};

/// Folds the ring, if there is one, into the log of an attempt that writes no more. Returns the bytes left out.
/// Where the disk is full the ring stays, and readers go on using it.
std::int64_t finish_log(const std::string& path);

class LogReader {
 public:
  explicit LogReader(std::string path) : path_(std::move(path)) {}

  /// The next piece; empty when there is no more for now.
  std::string read();

  /// Moves forward so that about `bytes` at most are left to read. Returns whether anything was skipped.
  bool skip_to_last(std::int64_t bytes);

  /// Whether the log was there when last looked for.
  [[nodiscard]] bool found() const { return static_cast<bool>(log_); }

 private:
  /// Returns the log file's size.
  std::int64_t open();

  std::string path_;
  os::Fd log_;
  os::Fd ring_;
  std::int64_t position_ = 0;  ///< In the output, not in either file.
};

}  // namespace trainctl::attempt
