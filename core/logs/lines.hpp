// From a job's raw output to clean lines, each marked with the part that it plays.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl::logs {

struct Line {
  enum class Role : std::uint8_t {
    plain,
    exception,  ///< The line names an exception, as the last line of a Python traceback does.
    source,     ///< A traceback's frame, or quoted source code.
    stack,      ///< A frame of a native stack dump.
    remark,     ///< A warning, a note or advice, or an exception that Python says it ignored.
  };

  std::string text;  ///< Without colour codes, control characters, rank and time prefixes, or blanks around it.
  Role role = Role::plain;
  /// Other ways to read the line: joined to the lines that it may have wrapped onto, or from an exception it quotes.
  std::vector<std::string> readings;
  /// For a line that shows training going on, its counters: the same for two reports of one step.
  std::string step;
  bool alarming = false;  ///< The line has a word such as error, failed or cannot.
  bool is_bar = false;    ///< A progress bar, which is redrawn without any progress.
  bool chained = false;   ///< An exception raised while, or because, the previous exception was handled.
  bool parallel = false;  ///< The line shows that several processes or threads share the log.
};

/// Splits at LF and CR and after a progress bar, drops empty lines, and keeps the two ends of a very long line.
std::vector<Line> read_lines(std::string_view bytes);

}  // namespace trainctl::logs
