// Where each setting stands among one program's flags and keys.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "settings/program.hpp"

namespace trainctl::settings {

struct Location {
  Entries entries;     ///< All entries that give the setting, and change with it.
  std::string to_add;  ///< Where there are none: the key that would give it.
  std::string value;
  Via via = Via::flag;
  std::string where;
};

/// A location; or why none of the candidate entries gives the setting; or neither, where there are no candidates.
struct Lookup {
  std::optional<Location> location;
  std::string problem;
  std::optional<Location> unknown;  ///< Where the problem is that only the run can tell the value of these flags.

  [[nodiscard]] bool is_empty() const { return !location && problem.empty(); }
};

class Finder {
 public:
  /// `refused` are the keys that the program is known not to take.
  Finder(const Program& program, const KnobTable& table, const std::set<std::string>& refused)
      : program_(&program), table_(&table), refused_(&refused) {}

  /// `batch` are the entries of the batch size, which the accumulation must belong with.
  [[nodiscard]] Lookup find(Setting setting, const Entries& batch = {}) const;
  /// Finds the setting by what `knobs:` says: a flag or a key, perhaps after its file's name and a colon.
  [[nodiscard]] Lookup find_named(Setting setting, const std::string& place) const;
  /// Another number of the framework's, by its entries or its default.
  [[nodiscard]] std::optional<Location> find_number(const Spelling& spelling) const;

  /// The batch sizes for evaluation that go with the batch size at this location.
  [[nodiscard]] Entries eval_batches(const Location& batch) const;
  /// Whether the program can be expected to take a flag that the job does not give it.
  [[nodiscard]] bool takes(const std::string& key) const;

 private:
  [[nodiscard]] Entries candidates(Setting setting, const Spelling& spelling) const;
  [[nodiscard]] bool is_of_the_training(const Entry& entry, const Keys& keys, const Entries& batch) const;
  [[nodiscard]] Lookup settle(Setting setting, Entries entries) const;
  [[nodiscard]] Lookup find_in_totals(Setting setting) const;
  [[nodiscard]] Lookup find_precision(const Entries& entries) const;
  [[nodiscard]] Lookup find_device(const Entries& entries, bool numbered) const;
  [[nodiscard]] std::optional<Location> by_default(const Spelling& spelling) const;
  [[nodiscard]] Location location_of(Entries entries, std::string value) const;

  const Program* program_;
  const KnobTable* table_;
  const std::set<std::string>* refused_;
};

/// How an entry gives a precision, and which it gives.
struct PrecisionEntry {
  const PrecisionSpelling* spelling = nullptr;
  Precision precision = Precision::fp32;
};

std::optional<PrecisionEntry> precision_of(const Program& program, const Entry& entry);

/// The batch size and accumulation that a file with a total comes to, where its values are numbers that fit.
std::optional<std::pair<std::int64_t, std::int64_t>> factors_of(const Total& total, std::int64_t processes);

}  // namespace trainctl::settings
