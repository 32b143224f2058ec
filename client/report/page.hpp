// The report: one HTML file with no script, which asks the network for nothing.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "base/json.hpp"
#include "job/job.hpp"
#include "logs/mask.hpp"

namespace trainctl::client::reporting {

class Page {
 public:
  explicit Page(Time now) : now_(now) {}

  /// Gives those of the submitter's variables whose values a text shows.
  using FindExposed = std::function<std::vector<logs::Assignment>(const std::string&)>;

  /// Reads the job's logs. `spec` is as `job.spec` gives it.
  void add(const Job& job, const Json& spec, const FindExposed& find_exposed);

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
