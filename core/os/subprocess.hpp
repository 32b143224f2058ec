// Running a helper program, such as sbatch or curl, to its end.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace trainctl::os {

struct Subprocess {
  std::vector<std::string> arguments;  ///< The first is looked for on the PATH of `environment`.
  std::map<std::string, std::string> environment;
  std::string folder = "/";
  std::string input;
  std::chrono::milliseconds limit{60'000};  ///< Then the program and its process group are killed.
  int output_file = -1;                     ///< Takes stdout, in place of SubprocessResult::output.
  int kept = -1;                            ///< A descriptor that the program holds open while it lives.
};

struct SubprocessResult {
  std::optional<int> status;  ///< As a shell gives it. Empty if the program did not start, or ran out of time.
  std::string output;         ///< The first 16 MiB of stdout.
  std::string errors;         ///< The first 16 MiB of stderr; without a status, a clause that says why.
  bool timed_out = false;

  [[nodiscard]] bool succeeded() const { return status == 0; }
};

/// Blocks, so it belongs on a worker thread. The program has a session of its own. With an `input`, SIGPIPE must be
/// ignored.
SubprocessResult run_program(const Subprocess& subprocess);

/// Collects all children that have ended, and keeps the statuses that `run_program` waits for.
void reap_children();

struct ToolResult {
  bool succeeded = false;
  bool timed_out = false;
  std::string output;  ///< Its stdout and then its stderr, without the last newline; or why it did not run or end.
};

/// For the system's own tools, such as systemctl: `run_program` in this process's folder and environment, with
/// `defaults` for the variables that are unset.
ToolResult run_tool(std::vector<std::string> words, std::chrono::milliseconds patience,
                    std::map<std::string, std::string> defaults = {});

/// Where this process's PATH leads for a program's name; empty if nowhere.
std::string find_tool(const std::string& name);

}  // namespace trainctl::os
