// The settings of a job that trainctl can read and change. A new one is an enumerator and a row here, and its spellings
// in config/frameworks/. Its job key, placeholder, variable, JSON field and `knobs:` entry follow from the row.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/names.hpp"
#include "base/text.hpp"

namespace trainctl {

enum class Precision : std::uint8_t { bf16, fp16, fp32 };
template <>
inline constexpr auto names<Precision> = spelled("bf16", "fp16", "fp32");

enum class Setting : std::uint8_t { batch_size, grad_accum, workers, precision, device };

struct SettingRow {
  /// A device is only ever stated by the job: an attempt's own follows from its cards and from CPU mode.
  enum class Type : std::uint8_t { count, precision, device };

  Setting setting;
  std::string_view name;
  Type type;
  std::int64_t least;       ///< For a count.
  std::string_view usual;   ///< The value of a job that gives none, where all programs agree on it.
  std::string_view noun;    ///< As in "its number of workers was not found".
  std::string_view words;   ///< As an attempt shows it. {0} is the value, and {1} an "s" unless the value is 1.
  std::string_view alters;  ///< The entry of `altered` that a change brings; empty if the result stays.
};

// clang-format off
inline constexpr auto setting_rows = std::to_array<SettingRow>({
  {Setting::batch_size, "batch_size", SettingRow::Type::count,     1, "",     "batch size",        "batch size {0}", "effective_batch"},
  {Setting::grad_accum, "grad_accum", SettingRow::Type::count,     1, "1",    "grad accum",        "grad_accum {0}", "effective_batch"},
  {Setting::workers,    "workers",    SettingRow::Type::count,     0, "",     "number of workers", "{0} worker{1}",  ""},
  {Setting::precision,  "precision",  SettingRow::Type::precision, 0, "",     "precision",         "{0}",            "precision"},
  {Setting::device,     "device",     SettingRow::Type::device,    0, "auto", "device",            "{0}",            "device"}});
// clang-format on

constexpr const SettingRow& row_of(Setting setting) { return setting_rows.at(static_cast<std::size_t>(setting)); }
static_assert(std::ranges::all_of(setting_rows, [](const SettingRow& row) { return &row_of(row.setting) == &row; }));

/// One column of the table.
template <typename Cell>
constexpr auto setting_column(Cell SettingRow::* column) {
  std::array<Cell, setting_rows.size()> cells{};
  std::ranges::transform(setting_rows, cells.begin(), column);
  return cells;
}
template <>
inline constexpr auto names<Setting> = setting_column(&SettingRow::name);
inline constexpr auto all_settings = setting_column(&SettingRow::setting);

/// "4 workers".
inline std::string in_words(Setting setting, const std::string& value) {
  const std::string plural = value == "1" ? "" : "s";
  return vstrf(row_of(setting).words, fmt::make_format_args(value, plural));
}

/// Values for some of the settings, as they stand in a command. The job file, an attempt and a rewrite each have these.
class SettingValues {
 public:
  /// Made from a number, a precision or a text, any of which may be optional.
  struct Value {
    template <std::integral Number>
    Value(Number number) : text(std::to_string(number)) {}
    Value(Precision precision) : text(name_of(precision)) {}
    Value(std::string words) : text(std::move(words)) {}
    template <typename Inner>
    Value(const std::optional<Inner>& inner) : text(inner ? Value(*inner).text : std::nullopt) {}

    std::optional<std::string> text;
  };

  SettingValues() = default;
  SettingValues(std::initializer_list<std::pair<Setting, Value>> values) {
    for (const auto& [setting, value] : values) set(setting, value);
  }

  /// An empty value removes the setting's.
  void set(Setting setting, const Value& value) {
    texts_.erase(setting);
    if (value.text) texts_.emplace(setting, *value.text);
  }
  /// Takes those of `other` for the settings that have none.
  void fill_in(const SettingValues& other) { texts_.insert(other.begin(), other.end()); }

  [[nodiscard]] std::optional<std::string> text(Setting setting) const {
    return texts_.contains(setting) ? std::optional(texts_.at(setting)) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::int64_t> count(Setting setting) const {
    return parse_integer(text(setting).value_or(""));
  }
  [[nodiscard]] auto batch_size() const { return count(Setting::batch_size); }
  [[nodiscard]] auto grad_accum() const { return count(Setting::grad_accum); }
  [[nodiscard]] auto workers() const { return count(Setting::workers); }
  [[nodiscard]] auto precision() const { return named<Precision>(text(Setting::precision).value_or("")); }
  [[nodiscard]] auto device() const { return text(Setting::device); }

  [[nodiscard]] std::map<Setting, std::string>::const_iterator begin() const { return texts_.begin(); }
  [[nodiscard]] std::map<Setting, std::string>::const_iterator end() const { return texts_.end(); }
  bool operator==(const SettingValues&) const = default;

 private:
  std::map<Setting, std::string> texts_;
};

}  // namespace trainctl
