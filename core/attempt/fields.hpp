// The format of an attempt's records: lines of KEY=VALUE, with backslash and newline escaped, between a line
// "version=N" and a line ".". A key may repeat. Unknown keys, and whatever follows the ".", are ignored.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace trainctl::attempt {

class Fields {
 public:
  /// Throws std::runtime_error for a record that is cut short or of a later version.
  static Fields parse(std::string_view text);
  [[nodiscard]] std::string serialize() const;

  void add(std::string_view key, std::string_view value) { entries_.emplace_back(key, value); }
  [[nodiscard]] std::vector<std::string> all(std::string_view key) const;
  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& entries() const { return entries_; }

 private:
  std::vector<std::pair<std::string, std::string>> entries_;
};

}  // namespace trainctl::attempt
