// The report: one HTML file with no script, which asks the network for nothing.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "model/job.hpp"
#include "model/json.hpp"

namespace trainctl::client::reporting {

class Page {
 public:
  explicit Page(Time now) : now_(now) {}

  /// Reads the job's logs. `spec` is as `job.spec` gives it.
  void add(const Job& job, const Json& spec);

  /// `gpus` is the result of `gpu.list`, or null.
  [[nodiscard]] std::string html(const Json& gpus) const;

 private:
  Time now_;
  std::size_t jobs_ = 0;
  std::string title_;
  std::string rows_;
  std::string sections_;
  std::map<std::string, std::string> python_versions_;  ///< By prefix.
};

}  // namespace trainctl::client::reporting
