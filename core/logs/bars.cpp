// Progress bars: those of tqdm, Keras, Rich and ultralytics.
#include <algorithm>
#include <array>

#include "logs/reading.hpp"
#include "logs/scanner.hpp"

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

/// "45" or "1.20k".
std::optional<std::int64_t> read_scaled(Scanner& scanner) {
  if (!is_digit(scanner.peek())) return std::nullopt;
  const double value = scanner.number().value_or(0);
  const double scale = scale_of(scanner.peek());
  if (scale > 1) ++scanner.at;
  return value * scale < largest_count ? std::optional(std::llround(value * scale)) : std::nullopt;
}

/// "10.0it/s", "2.50s/batch", "1.2k examples/s", "50ms/step" or "?it/s". Returns the unit; empty for anything else.
std::string_view read_rate(Scanner& outer, Reading& reading) {
  Scanner scanner = outer;
  scanner.skip();
  const auto value = scanner.take("?") ? 0 : scanner.number().value_or(-1);
  if (!(value >= 0)) return {};
  const double scale = scale_of(scanner.peek());
  if (scale > 1) ++scanner.at;
  scanner.skip();
  const auto above = scanner.letters();
  if (!scanner.take("/")) return {};
  scanner.skip();
  const auto below = scanner.letters();
  const double seconds = above == "s" ? 1 : (above == "ms" ? 1e-3 : (above == "us" ? 1e-6 : 0));
  if (below != "s" && seconds == 0) return {};
  if (value > 0) set_rate(reading, below == "s" ? value * scale : 1 / (value * scale * seconds));
  outer = scanner;
  return below == "s" ? above : below;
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

/// ultralytics: "3/100  2.5G  1.21  1.53  1.10  40  640", which is the epoch, memory, the losses, labels and size.
bool read_columns(std::string_view label, Reading& reading) {
  Scanner scanner{label};
  scanner.skip();
  const auto epoch = scanner.integer();
  const auto epochs = scanner.take("/") ? scanner.integer() : std::nullopt;
  scanner.skip();
  if (!epoch || epochs.value_or(0) == 0 || !scanner.number() || !scanner.take("G")) return false;
  std::vector<double> columns;
  for (scanner.skip(); const auto value = scanner.number(); scanner.skip()) columns.push_back(*value);
  reading.epoch = static_cast<double>(*epoch);
  reading.epochs = epochs;
  reading.named = true;
  if (columns.size() < 3) return true;
  double loss = 0;
  for (std::size_t i = 0; i + 2 < columns.size(); ++i) loss += columns[i];
  reading.metrics.push_back({"loss", loss});
  return true;
}

void read_label(std::string_view label, std::string_view unit, Reading& reading) {
  reading.style = Reading::Style::bar;
  if (read_columns(label, reading)) return;
  add_metrics(reading, label);
  reading.aside = unit == "B" || unit == "iB" || unit == "b" || unit == "bytes" || unit == "examples" || unit == "ex" ||
                  unit == "ba" || unit == "cell" || unit.starts_with("file") || unit.starts_with("shard") ||
                  names_other_work(label);
  reading.named = names_training(label);
  const bool says_epochs = label.find("poch") != npos || label.find("POCH") != npos;
  reading.counts_epochs = unit.starts_with("epoch") || (says_epochs && !reading.epoch);
}

/// Without the percentage and the bar itself.
std::string_view label_in(std::string_view lead) {
  const auto bar = std::min({lead.find("%|"), lead.find("\xE2\x94"), lead.find("\xE2\x95")});
  auto label = lead.substr(0, bar);
  label = label.substr(0, label.find_last_not_of(' ') + 1);
  const bool has_percentage = label.ends_with('%') || (bar != npos && lead[bar] == '%');
  return has_percentage ? label.substr(0, label.find_last_not_of("0123456789%") + 1) : label;
}

/// "label: 45%|███ | 45/100 [00:04<00:05, 10.0it/s, loss=0.3]" and "label: 45it [00:04, 10.0it/s]".
std::optional<Reading> read_tqdm(std::string_view line, std::size_t bracket, std::string_view& rest) {
  Reading reading;
  Scanner scanner{line, bracket + 2};
  if (!scanner.duration()) return std::nullopt;
  const bool has_left = scanner.take("<");
  if (has_left && !scanner.take("?")) reading.left = scanner.duration();
  const auto unit = scanner.take(",") ? read_rate(scanner, reading) : "";
  if (unit.empty() && !has_left) return std::nullopt;

  auto lead = line.substr(0, bracket);
  if (!has_left && lead.ends_with(unit)) lead.remove_suffix(unit.size());
  lead = lead.substr(0, lead.find_last_not_of(' ') + 1);
  Scanner counts{lead, lead.find_last_of(" |") + 1};
  const auto label = label_in(lead.substr(0, counts.at));
  reading.step = read_scaled(counts);
  if (!reading.step) return std::nullopt;
  if (counts.take("/")) reading.total = read_scaled(counts);
  if (reading.total.value_or(0) < std::max<std::int64_t>(*reading.step, 1)) {
    reading.total.reset();
    reading.left.reset();
  }
  const auto end = std::min(line.find(']', scanner.at), line.size());
  read_label(label, unit, reading);
  add_metrics(reading, line.substr(scanner.at, end - scanner.at));
  rest = line.substr(std::min(end + 1, line.size()));
  return reading;
}

/// "45/100 [===>...] - ETA: 5s - loss: 0.3", "45/100 ━━━━ 5s 50ms/step - loss: 0.3" and "100/100 - 5s - loss: 0.3".
std::optional<Reading> read_keras(std::string_view line) {
  Reading reading{.style = Reading::Style::keras};
  Scanner scanner{line};
  scanner.skip();
  reading.step = scanner.integer();
  if (!reading.step || !scanner.take("/")) return std::nullopt;
  reading.total = scanner.integer();
  if (reading.total ? *reading.total < std::max<std::int64_t>(*reading.step, 1) : !scanner.take("Unknown")) return {};
  scanner.skip(" []=>.-\xE2\x94\x81");
  const bool has_bar = line.substr(0, scanner.at).find_first_of("[\xE2") != npos;
  const auto time_at = scanner.at;
  scanner.take("ETA: ");
  const auto time = scanner.duration();
  // "12/25 15:04:05" is a logger's date and time.
  if (!time || (!has_bar && line.find(':', time_at) < scanner.at)) return std::nullopt;
  const bool is_finished = reading.step == reading.total;
  if (reading.total) reading.left = is_finished ? 0 : *time;
  scanner.skip(" -");
  // Keras 1 and early 2 count samples, and say so here.
  read_rate(scanner, reading);
  if (!reading.rate && reading.total && *time > 0) {
    set_rate(reading, static_cast<double>(is_finished ? *reading.total : *reading.total - *reading.step) / *time);
  }
  add_metrics(reading, scanner.rest());
  reading.aside = !reading.has_loss();
  reading.named = true;
  return reading;
}

/// Lightning's "Epoch 2/9 ━━━╸━━ 45/100 0:00:04 • 0:00:05 10.0it/s loss: 0.3", and
/// ultralytics' "label: 45% ━━━╸── 45/100 3.2it/s 4.1s<5.0s".
std::optional<Reading> read_drawn(std::string_view line) {
  Reading reading;
  const auto start = std::min(line.find("\xE2\x94"), line.find("\xE2\x95"));
  if (start == npos) return std::nullopt;
  Scanner scanner{line, start};
  while (scanner.peek() == ' ' || static_cast<unsigned char>(scanner.peek()) >= 0x80) ++scanner.at;
  reading.step = scanner.integer();
  if (!reading.step || !scanner.take("/")) return std::nullopt;
  reading.total = scanner.integer();
  if (reading.total && *reading.total < std::max<std::int64_t>(*reading.step, 1)) return std::nullopt;
  scanner.skip(" -");
  const bool is_rich = scanner.duration() && scanner.take(" \xE2\x80\xA2 ");
  if (is_rich) reading.left = scanner.duration();
  scanner.skip(" -:");
  const auto unit = read_rate(scanner, reading);
  scanner.skip();
  if (!is_rich && scanner.duration() && scanner.take("<")) reading.left = scanner.duration();
  read_label(label_in(line.substr(0, start)), unit, reading);
  add_metrics(reading, scanner.rest());
  if (is_rich && reading.epochs) {
    ++*reading.epochs;  // It shows the last epoch's number.
    reading.from_zero = true;
  }
  return reading;
}

}  // namespace

Reading read_line(std::string_view line, std::string_view& rest) {
  rest = {};
  for (auto bracket = line.find(" ["); bracket != npos; bracket = line.find(" [", bracket + 1)) {
    if (auto reading = read_tqdm(line, bracket, rest)) return std::move(*reading);
  }
  if (auto reading = read_keras(line)) return std::move(*reading);
  if (auto reading = read_drawn(line)) return std::move(*reading);
  return read_plain(line);
}

}  // namespace trainctl::logs
