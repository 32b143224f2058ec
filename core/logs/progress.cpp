#include "logs/progress.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "logs/clean.hpp"

namespace trainctl::logs {
namespace {

using Style = Reading::Style;

constexpr std::size_t longest_progress_line = 4000;
constexpr std::size_t most_tracked_metrics = 24;

double ratio(std::int64_t part, std::int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

void Rise::add(Mark mark) {
  if (marks == 0 || mark.value < last.value) {
    *this = {mark, mark, 1};
  } else if (mark.value > last.value) {
    last = mark;
    ++marks;
  }
}

void ProgressTracker::feed(std::string_view bytes, const Listener& listener) {
  while (!bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    const auto length = static_cast<std::size_t>(end - bytes.begin());
    if (!amid_line_) partial_.append(bytes.substr(0, std::min(length, longest_progress_line - partial_.size())));
    offset_ += static_cast<std::int64_t>(length);
    if (length == bytes.size()) return;
    flush(listener);
    amid_line_ = false;
    ++offset_;
    bytes.remove_prefix(length + 1);
  }
}

void ProgressTracker::flush(const Listener& listener) {
  if (!partial_.empty()) take_line(partial_, listener);
  partial_.clear();
}

void ProgressTracker::skip() {
  partial_.clear();
  amid_line_ = true;
  count_rise_ = fraction_rise_ = {};
}

void ProgressTracker::take_line(std::string_view raw, const Listener& listener) {
  // tqdm moves the cursor back up after it has drawn an inner bar.
  const bool nested = raw.find("\x1b[A") != std::string_view::npos;
  const auto take_clean = [&](std::string_view line) {
    const auto joined = wrapped_.empty() ? std::string() : std::exchange(wrapped_, "").append(line);
    if (!joined.empty()) line = joined;
    while (!line.empty()) {
      const auto text = line.substr(0, line.find_last_not_of(' ') + 1);
      const auto reading = read_line(text, line);
      if (text.ends_with(':') && (reading.style == Style::bar || !joined.empty()))
        wrapped_ = text.substr(text.rfind(' ') + 1);
      if (!take(reading, nested)) continue;
      for (const auto& [name, value] : reading.metrics) {
        if (metrics_.size() < most_tracked_metrics || metrics_.contains(name) || name == "loss") metrics_[name] = value;
      }
      mark();
      if (listener && !reading.metrics.empty()) listener(reading, offset_);
    }
  };
  if (std::ranges::none_of(raw, [](unsigned char c) { return c < ' '; })) {
    take_clean(raw);
  } else {
    for (const auto& line : split_and_clean(raw)) take_clean(line);
  }
}

bool ProgressTracker::take(const Reading& reading, bool nested) {
  if (reading.aside || (!reading.step && !reading.epoch && reading.metrics.empty())) return false;
  from_zero_ = from_zero_ || reading.from_zero;
  const bool is_bar = reading.style != Style::plain;
  if (reading.counts_epochs || (is_bar && !nested && epoch_bar_.total && reading.total == epoch_bar_.total &&
                                !reading.epoch && reading.total != steps_.total)) {
    take_epoch_bar(reading);
    return true;
  }
  if (is_bar && is_other_bar(reading, nested)) return false;
  if (nested && steps_.style == Style::bar && !epoch_ && steps_.total && !steps_finished() &&
      steps_.total != reading.total) {
    take_epoch_bar(steps_);  // The bar around a training's bar.
    steps_ = {};
  }
  if (reading.epoch) take_epoch(reading);
  if (reading.step) take_step(reading);
  confirmed_ = confirmed_ || (steps_.step && !steps_finished() && reading.has_loss());
  return true;
}

/// Whether a bar whose label gives no hint belongs to an evaluation, or to other work between the training's steps.
bool ProgressTracker::is_other_bar(const Reading& reading, bool nested) const {
  if (reading.style == Style::keras) {
    const bool is_redrawn = reading.step == reading.total && (reading.total == steps_.total || !steps_.total);
    if (steps_.style != Style::keras || headed_ || is_redrawn) return false;
    return steps_finished() ? epoch_ || reading.total != steps_.total : steps_.total && reading.total != steps_.total;
  }
  if (reading.named || reading.epoch) return false;
  if (!steps_.step)
    return !reading.has_loss() && epoch_over_ && epoch_ && epochs_ && *epoch_ >= static_cast<double>(*epochs_) &&
           reading.total != epochs_;
  if (reading.total == steps_.total) return false;
  if (reading.has_loss()) return confirmed_ && epoch_ && epoch_ == epoch_of_steps_ && !headed_ && !epoch_over_;
  return confirmed_ || (nested && !steps_finished());
}

void ProgressTracker::take_epoch(const Reading& reading) {
  const double epoch = reading.epoch.value_or(0);
  if (!epoch_ && !confirmed_ && steps_finished() && !reading.epochs_done) steps_ = {};  // Some bar before the training.
  if (reading.epochs || !epochs_) epochs_ = reading.epochs ? reading.epochs : planned_epochs_;
  if (epochs_ && epoch > static_cast<double>(*epochs_)) epochs_.reset();
  fractional_ = fractional_ || reading.epochs_done;
  from_zero_ = from_zero_ || epoch == 0;
  const bool has_results = std::ranges::any_of(reading.metrics, [](const Metric& m) { return m.name != "lr"; });
  epoch_over_ = !reading.step && (has_results || (epoch_over_ && epoch_ == epoch));
  headed_ = !reading.step && !epoch_over_;
  if (fractional_) confirmed_ = steps_.step.has_value();
  epoch_ = epoch;
}

void ProgressTracker::take_epoch_bar(const Reading& bar) {
  if (!epoch_ && !confirmed_ && steps_finished()) steps_ = {};
  epoch_bar_ = bar;
  epochs_ = bar.total;
  epoch_over_ = bar.step == bar.total;
  epoch_ = static_cast<double>(bar.step.value_or(0) + (epoch_over_ ? 0 : 1) - (from_zero_ ? 1 : 0));
}

void ProgressTracker::take_step(const Reading& reading) {
  const auto step = reading.step.value_or(0);
  const auto before = steps_.step.value_or(0);
  auto total = reading.total;
  if (reading.style == Style::plain && steps_.total && (confirmed_ || !steps_finished())) {
    // A remark such as "step 500: loss 0.3" takes nothing from the lines that know more.
    if (steps_.style != Style::plain && (!total || (total == steps_.total && !steps_finished()))) return;
    if (!total && (step < before || step > *steps_.total)) return;
    if (!total) total = steps_.total;
  }
  const bool is_same = steps_.step && total == steps_.total;
  const bool restarted = is_same && step < before;
  if (!reading.epoch && epoch_ && epoch_over_ && !fractional_ &&
      (restarted || (!steps_.step && reading.style != Style::plain && total != epochs_))) {
    if (!epochs_ || *epoch_ < static_cast<double>(*epochs_)) ++*epoch_;
    epoch_over_ = false;
  }
  if (!is_same) {
    counting_ = Counting::unknown;
    confirmed_ = false;
    count_rise_ = fraction_rise_ = {};
  }
  if (restarted && epoch_) counting_ = Counting::per_epoch;
  if (counting_ == Counting::unknown && is_same && step > before && before > 0 && epoch_of_steps_ &&
      epoch_ > epoch_of_steps_ && fits_whole_run(reading)) {
    counting_ = Counting::whole_run;
  }
  if (!is_same || step != before || reading.epoch || counting_ == Counting::per_epoch) epoch_of_steps_ = epoch_;
  steps_ = {reading.style, step, total, {}, {}, reading.rate, reading.left};
  confirmed_ = confirmed_ || reading.named || reading.has_loss() || epoch_;
  headed_ = false;
}

/// Whether the steps are as far through their total as the epochs are through theirs.
bool ProgressTracker::fits_whole_run(const Reading& reading) const {
  if (!epochs_ || !reading.total || !reading.step) return true;
  return std::abs((ratio(*reading.step, *reading.total) * static_cast<double>(*epochs_)) - epochs_before() - 0.5) <=
         1.5;
}

bool ProgressTracker::counts_whole_run() const {
  if (!epoch_ || fractional_ || counting_ == Counting::whole_run) return true;
  return counting_ == Counting::unknown && steps_.style == Style::bar && epochs_ && steps_.total == epochs_ &&
         !epoch_bar_.step && epoch_over_;
}

double ProgressTracker::epochs_before() const { return std::max(epoch_.value_or(0) - (from_zero_ ? 0 : 1), 0.0); }

Position ProgressTracker::position() const {
  Position at{steps_.step, steps_.total, epoch_, epochs_, std::nullopt, steps_.rate};
  if (!steps_.step && epoch_bar_.step) {
    at.epoch = static_cast<double>(*epoch_bar_.step);
    at.rate = epoch_bar_.rate;
  }
  if (!at.step || !at.total) {
    const double done = !at.step || fractional_ ? at.epoch.value_or(0) : epochs_before() + (epoch_over_ ? 1 : 0);
    if (at.epoch && epochs_) at.fraction = std::min(done / static_cast<double>(*epochs_), 1.0);
    at.left = epoch_bar_.left;
    return at;
  }
  const bool whole_run = counts_whole_run();
  const bool moved_on = epoch_ != epoch_of_steps_ || epoch_over_;
  auto left = steps_.left;
  if (!whole_run && moved_on && (counting_ == Counting::per_epoch || steps_finished())) {
    at.step = epoch_over_ ? *at.total : 0;
    left.reset();
  }
  if (!left && at.rate) left = static_cast<double>(*at.total - *at.step) / *at.rate;
  const double part = ratio(*at.step, *at.total);
  if (whole_run) {
    at.fraction = part;
    at.left = left;
  } else if (epochs_) {
    const double to_come = std::max(static_cast<double>(*epochs_) - epochs_before() - 1, 0.0);
    at.fraction = std::min((epochs_before() + part) / static_cast<double>(*epochs_), 1.0);
    if (left && at.rate) at.left = *left + (to_come * static_cast<double>(*at.total) / *at.rate);
  }
  return at;
}

void ProgressTracker::mark() {
  const auto at = position();
  if (at.fraction) fraction_rise_.add({offset_, *at.fraction});
  if (at.step) {
    const double earlier = at.total && !counts_whole_run() ? epochs_before() * static_cast<double>(*at.total) : 0;
    count_rise_.add({offset_, earlier + static_cast<double>(*at.step)});
  } else if (at.epoch) {
    count_rise_.add({offset_, *at.epoch});
  }
}

std::optional<std::string> ProgressTracker::broken_metric() const {
  for (const auto& [name, value] : metrics_) {
    if (!std::isfinite(value) && is_loss(name)) return name;
  }
  const auto loss = metrics_.find("loss");
  const auto norm = metrics_.find("grad_norm");
  if (loss == metrics_.end() || norm == metrics_.end() || loss->second != 0 || std::isfinite(norm->second)) return {};
  return norm->first;
}

bool ProgressTracker::is_settled() const {
  if (!epoch_) return steps_.step && steps_.style == Style::plain;
  if (!steps_.step) return !fractional_;
  if (!epochs_ || !steps_.total) return true;
  return counting_ != Counting::unknown || fractional_ || steps_.style != Style::plain || !fits_whole_run(steps_);
}

}  // namespace trainctl::logs
