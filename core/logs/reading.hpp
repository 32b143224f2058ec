// What one line says about a training's progress, by itself. logs/progress.hpp puts the lines together.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainctl::logs {

struct Metric {
  std::string name;  ///< In lower case, with `_` between words.
  double value = 0;
};

struct Reading {
  enum class Style : std::uint8_t { plain, bar, keras };

  Style style = Style::plain;
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> total;
  std::optional<double> epoch;
  std::optional<std::int64_t> epochs;
  std::optional<double> rate;  ///< Steps a second.
  std::optional<double> left;  ///< Seconds until `total`.
  std::vector<Metric> metrics;
  bool aside = false;          ///< The line is about other work: a download, a validation.
  bool named = false;          ///< The line says that it is about the training.
  bool counts_epochs = false;  ///< A bar whose steps are epochs.
  bool from_zero = false;      ///< The first epoch is 0, though `epochs` is their number.
  bool epochs_done = false;    ///< `epoch` is how many are done, as in Trainer's 1.25.

  [[nodiscard]] bool has_loss() const;
};

/// Reads a line that has no control characters. `rest` is what was printed after a bar, which ends without a newline.
Reading read_line(std::string_view line, std::string_view& rest);

/// The counters and metrics of a line that is no bar, or of a bar's label.
Reading read_plain(std::string_view line, bool is_label = false);

/// Whether these words speak of work other than training.
bool names_other_work(std::string_view text);
bool names_training(std::string_view text);

/// Whether a metric's name is that of any loss, or of the training's loss in particular.
bool is_loss(std::string_view name);
bool is_training_loss(std::string_view name);

}  // namespace trainctl::logs
