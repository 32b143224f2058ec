// Progress bars, by the patterns in config/frameworks/.
#include <algorithm>
#include <deque>
#include <map>

#include <re2/re2.h>

#include "base/text.hpp"
#include "logs/reading.hpp"
#include "logs/scanner.hpp"
#include "settings/knob_table.hpp"

namespace trainctl::logs {
namespace {

constexpr double largest_count = Scanner::largest_count;

void set_rate(Reading& reading, double rate) {
  if (rate > 1 / largest_count && rate < largest_count) reading.rate = rate;
}

double scale_of(char prefix) {
  const auto place = std::string_view("kMGT").find(prefix);
  return place == npos ? 1 : std::pow(1000.0, static_cast<double>(place + 1));
}

/// "45", "1,200" or "1.20k".
std::optional<std::int64_t> read_scaled(std::string_view text) {
  const auto plain = replace_all(text, ",", "");
  Scanner scanner{plain};
  if (!is_digit(scanner.peek())) return std::nullopt;
  double value = scanner.number().value_or(0);
  value *= scale_of(scanner.peek());
  return value < largest_count ? std::optional(std::llround(value)) : std::nullopt;
}

/// "10.0it/s", "2.50s/batch", "1.2k examples/s", "50ms/step" or "?it/s". Returns the unit; empty for anything else.
std::string_view read_rate(std::string_view text, Reading& reading) {
  Scanner scanner{trim(text)};
  const auto value = scanner.take("?") ? 0 : scanner.number().value_or(0);
  const double scale = scale_of(scanner.peek());
  if (scale > 1) ++scanner.at;
  scanner.skip();
  const auto above = scanner.letters();
  scanner.skip("/ ");
  const auto below = scanner.letters();
  const double seconds = above == "s" ? 1 : (above == "ms" ? 1e-3 : (above == "us" ? 1e-6 : 0));
  if (below != "s" && seconds == 0) return {};
  if (value > 0) set_rate(reading, below == "s" ? value * scale : 1 / (value * scale * seconds));
  return below == "s" ? above : below;
}

/// A pattern, in which {duration}, {rate} and {drawn} stand for what many bars have.
class BarPattern {
 public:
  using Groups = std::map<std::string_view, std::string_view>;

  explicit BarPattern(const settings::BarFormat& format)
      : shows_last_epoch(format.shows_last_epoch), regex_(expanded(format.match), RE2::Latin1) {}

  /// The named groups that took part; none if the text does not match.
  [[nodiscard]] Groups match(std::string_view text) const {
    const re2::StringPiece whole(text.data(), text.size());
    if (!RE2::PartialMatch(whole, regex_)) return {};
    std::vector<re2::StringPiece> parts(static_cast<std::size_t>(regex_.NumberOfCapturingGroups()) + 1);
    regex_.Match(whole, 0, text.size(), RE2::UNANCHORED, parts.data(), static_cast<int>(parts.size()));
    Groups groups;
    for (const auto& [name, index] : regex_.NamedCapturingGroups()) {
      if (const auto part = parts[static_cast<std::size_t>(index)]; part.data() != nullptr)
        groups[name] = {part.data(), part.size()};
    }
    return groups;
  }

  bool shows_last_epoch;

 private:
  static std::string expanded(std::string pattern) {
    pattern = replace_all(pattern, "{duration}", R"((?:\d+ days?, )?\d[\d.e+-]*(?:(?::[\d.]+)+|s))");
    pattern = replace_all(pattern, "{rate}", R"( *(?:\?|[\d.]+(?:e[-+]?\d+)?)[kMGT]? *[A-Za-z]*/ *[A-Za-z]+)");
    return replace_all(pattern, "{drawn}", R"(\xE2[\x94\x95][ \x80-\xFF]*)");
  }

  RE2 regex_;
};

/// In a deque, since an RE2 cannot be moved.
template <typename Formats>
std::deque<BarPattern> compiled(const Formats& formats) {
  std::deque<BarPattern> patterns;
  for (const auto& format : formats) patterns.emplace_back(settings::BarFormat{format});
  return patterns;
}

void add_metrics(Reading& reading, std::string_view text) {
  auto found = read_plain(text, true);
  std::ranges::move(found.metrics, std::back_inserter(reading.metrics));
  reading.from_zero = reading.from_zero || found.from_zero;
  if (reading.epoch || !found.epoch) return;
  reading.epoch = found.epoch;
  reading.epochs = found.epochs;
  reading.epochs_done = *found.epoch != std::floor(*found.epoch);
}

/// Reads a label that is a row of numbers. Returns false for any other label.
bool read_columns(std::string_view label, Reading& reading) {
  static const auto patterns = compiled(settings::built_in_knobs().progress_labels);
  for (const auto& pattern : patterns) {
    auto groups = pattern.match(label);
    const auto epoch = read_scaled(groups["epoch"]);
    if (!epoch) continue;
    reading.epoch = static_cast<double>(*epoch);
    reading.epochs = read_scaled(groups["epochs"]);
    reading.named = true;
    Scanner losses{groups["losses"]};
    double sum = 0;
    for (losses.skip(); const auto loss = losses.number(); losses.skip()) sum += *loss;
    if (losses.at > 0) reading.metrics.push_back({"loss", sum});
    return true;
  }
  return false;
}

void read_label(std::string_view label, std::string_view unit, Reading& reading) {
  reading.style = Reading::Style::bar;
  if (read_columns(label, reading)) return;
  add_metrics(reading, label);
  reading.aside = is_among(unit, {"B", "iB", "b", "bytes", "examples", "ex", "ba", "cell"}) ||
                  unit.starts_with("file") || unit.starts_with("shard") || names_other_work(label);
  reading.named = names_training(label);
  const bool says_epochs = label.find("poch") != npos || label.find("POCH") != npos;
  reading.counts_epochs = unit.starts_with("epoch") || (says_epochs && !reading.epoch);
}

/// The label in the text before a bar's counter, without the percentage and the bar itself.
std::string_view label_in(std::string_view lead) {
  const auto bar = std::min({lead.find("%|"), lead.find("\xE2\x94"), lead.find("\xE2\x95")});
  auto label = lead.substr(0, bar);
  label = label.substr(0, label.find_last_not_of(' ') + 1);
  const bool has_percentage = label.ends_with('%') || (bar != npos && lead[bar] == '%');
  return has_percentage ? label.substr(0, label.find_last_not_of("0123456789%") + 1) : label;
}

/// A Keras bar has one `time`: the time left, or once the bar is full, the time taken.
std::optional<Reading> finish_timed(Reading reading, BarPattern::Groups& groups) {
  const auto time = Scanner{groups["time"]}.duration();
  if (!time) return std::nullopt;
  const bool is_finished = reading.step == reading.total;
  reading.style = Reading::Style::keras;
  if (reading.total) reading.left = is_finished ? 0 : *time;
  if (!reading.rate && reading.total && *time > 0)
    set_rate(reading, static_cast<double>(*reading.total - (is_finished ? 0 : reading.step.value_or(0))) / *time);
  add_metrics(reading, groups["metrics"]);
  reading.aside = !reading.has_loss();
  reading.named = true;
  return reading;
}

std::optional<Reading> read_bar(const BarPattern& pattern, std::string_view line, std::string_view& rest) {
  auto groups = pattern.match(line);
  if (groups.empty()) return std::nullopt;
  Reading reading{.step = read_scaled(groups["step"])};
  if (!reading.step) return std::nullopt;
  if (groups.contains("total")) reading.total = read_scaled(groups["total"]);
  const bool overshoots = reading.total && *reading.total < std::max<std::int64_t>(*reading.step, 1);
  if (overshoots && !groups.contains("rest")) return std::nullopt;  // Only tqdm goes on past its total.
  if (overshoots) reading.total.reset();
  if (reading.total) reading.left = Scanner{groups["left"]}.duration();
  const auto unit = read_rate(groups["rate"], reading);
  if (groups.contains("time")) return finish_timed(std::move(reading), groups);
  read_label(label_in(groups["label"]), unit, reading);
  add_metrics(reading, groups["metrics"]);
  if (pattern.shows_last_epoch && reading.epochs) {
    ++*reading.epochs;
    reading.from_zero = true;
  }
  rest = groups["rest"];
  return reading;
}

}  // namespace

Reading read_line(std::string_view line, std::string_view& rest) {
  static const auto patterns = compiled(settings::built_in_knobs().progress);
  rest = {};
  for (const auto& pattern : patterns) {
    if (auto reading = read_bar(pattern, line, rest)) return std::move(*reading);
  }
  return read_plain(line);
}

}  // namespace trainctl::logs
