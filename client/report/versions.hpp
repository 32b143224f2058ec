// The versions of what a job runs on. They are read from files, and nothing is run.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "job/job.hpp"

namespace trainctl::client::reporting {

/// A heading and its text, not yet escaped.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// `gpus` is the result of `gpu.list`, or null.
Facts machine_facts(const Json& gpus);

struct Python {
  std::string prefix;  ///< The folder that holds its `bin` and `lib`; empty if none was found.
  std::string source;  ///< How it was found, in words that follow "the Python".
};

/// By the paths in the job's last output, else by its command, else by `search_path` or this process's PATH.
Python find_python(const Job& job, std::string_view output, const std::string& search_path);

/// "Python 3.12.1, torch 2.5.0, numpy 2.1.0".
std::string python_versions(const std::string& prefix);

}  // namespace trainctl::client::reporting
