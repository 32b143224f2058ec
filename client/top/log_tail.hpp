// The end of a growing log, as a terminal would show it: a redrawn bar is one line.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl::client {

class LogTail {
 public:
  static constexpr std::size_t most_lines = 1000;

  /// The log's next bytes, split anywhere.
  void append(std::string_view bytes);
  /// Without control codes.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  void finish_piece();

  std::deque<std::string> lines_{""};
  std::size_t cursor_ = 0;
  std::string piece_;  ///< The bytes since the last CR or LF.
};

}  // namespace trainctl::client
