// The system's own tools, such as systemctl, run as the user would run them.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace trainctl::os {

struct ToolResult {
  bool succeeded = false;
  bool timed_out = false;
  std::string output;  ///< Its stdout and then its stderr, without the last newline; or why it did not run or end.
};

/// `run_program` in this process's folder and environment, with `defaults` for the variables that are unset.
ToolResult run_tool(std::vector<std::string> words, std::chrono::milliseconds patience,
                    std::map<std::string, std::string> defaults = {});

/// Where this process's PATH leads for a program's name; empty if nowhere.
std::string find_tool(const std::string& name);

}  // namespace trainctl::os
