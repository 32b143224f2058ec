// Where each setting stands among one program's flags and keys.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "knobs/program.hpp"

namespace trainctl::knobs {

struct Site {
  Entries entries;     ///< All that give the setting, and change with it.
  std::string to_add;  ///< Where there are none: the key that would give it.
  std::string value;
  Via via = Via::flag;
  std::string where;
};

/// A site; or why none of the entries that might be one is; or neither, where there are no such entries.
struct Finding {
  std::optional<Site> site;
  std::string problem;
  std::optional<Site> unknown;  ///< Where the problem is that only the run can tell the value of these flags.

  [[nodiscard]] bool is_empty() const { return !site && problem.empty(); }
};

class Finder {
 public:
  /// `refused` are the keys that the program is known not to take.
  Finder(const Program& program, const config::KnobTable& table, const std::set<std::string>& refused)
      : program_(&program), table_(&table), refused_(&refused) {}

  /// `batch` are the entries of the batch size, which the accumulation must belong with.
  [[nodiscard]] Finding find(Setting setting, const Entries& batch = {}) const;
  /// By what `knobs:` says: a flag or a key, perhaps after its file's name and a colon.
  [[nodiscard]] Finding find_named(Setting setting, const std::string& place) const;
  /// Another number of the framework's, by its entries or its default.
  [[nodiscard]] std::optional<Site> find_number(const config::Spelling& spelling) const;

  /// The batch sizes for evaluation that go with this site.
  [[nodiscard]] Entries eval_batches(const Site& batch) const;
  /// Whether the program can be expected to take a flag that the job does not give it.
  [[nodiscard]] bool takes(const std::string& key) const;

 private:
  [[nodiscard]] Entries candidates(Setting setting, const config::Spelling& spelling) const;
  [[nodiscard]] bool is_of_the_training(const Entry& entry, const config::Keys& keys, const Entries& batch) const;
  [[nodiscard]] Finding settle(Setting setting, Entries entries) const;
  [[nodiscard]] Finding find_in_totals(Setting setting) const;
  [[nodiscard]] Finding find_precision(const Entries& entries) const;
  [[nodiscard]] Finding find_device(const Entries& entries, bool numbered) const;
  [[nodiscard]] std::optional<Site> by_default(const config::Spelling& spelling) const;
  [[nodiscard]] Site site_of(Entries entries, std::string value) const;

  const Program* program_;
  const config::KnobTable* table_;
  const std::set<std::string>* refused_;
};

const config::Spelling& spelling_of(Setting setting, const config::Dialect& dialect);

/// How an entry gives a precision, and which it gives.
struct PrecisionEntry {
  const config::PrecisionSpelling* spelling = nullptr;
  Precision precision = Precision::fp32;
};

std::optional<PrecisionEntry> precision_of(const Program& program, const Entry& entry);

/// The batch size and accumulation that a file with a total comes to, where its values are numbers that fit.
std::optional<std::pair<std::int64_t, std::int64_t>> factors_of(const Total& total, std::int64_t processes);

}  // namespace trainctl::knobs
