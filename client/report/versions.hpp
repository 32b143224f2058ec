// The versions of what a job runs on. They are read from files, and nothing is run.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "job/job.hpp"

namespace trainctl::client::reporting {

/// The rows of the HTML table about this machine. `gpus` is the result of `gpu.list`, or null.
std::string machine_rows(const Json& gpus);

struct Python {
  std::string prefix;  ///< The folder that holds Python's `bin` and `lib`; empty if none was found.
  std::string source;  ///< How the folder was found, in words that follow "the Python".
};

/// By the paths in the job's last output, else by its command, else by `search_path` or this process's PATH.
Python find_python(const Job& job, std::string_view output, const std::string& search_path);

/// "Python 3.12.1, torch 2.5.0, numpy 2.1.0".
std::string python_versions(const std::string& prefix);

}  // namespace trainctl::client::reporting
