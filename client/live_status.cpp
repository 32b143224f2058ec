#include "client/live_status.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

/// Less is within what two readings of one run differ by.
constexpr double notable_slowdown = 1.2;

std::string rounded(double value) { return value < 9.95 ? strf("{:.1f}", value) : strf("{:.0f}", value); }

std::string time_left(Millis left) {
  return format_duration(std::max(std::chrono::ceil<std::chrono::seconds>(left), std::chrono::seconds(1))) + " left";
}

std::string pace(const Progress& progress) {
  if (!progress.rate || !(*progress.rate > 0)) return "";
  const std::string_view unit = progress.step ? "step" : "epoch";
  if (*progress.rate >= 1) return strf("{} {}s/s", rounded(*progress.rate), unit);
  return strf("{}/{}", format_duration(Millis(std::llround(std::min(1000 / *progress.rate, 1e12)))), unit);
}

std::string loss(const Progress& progress) {
  const auto& metrics = progress.metrics;
  auto found = metrics.find("loss");
  if (found == metrics.end()) {
    found = std::ranges::find_if(metrics, [](const auto& metric) { return mentions_any(metric.first, {"loss"}); });
  }
  return found == metrics.end() ? "" : strf("{} {:.4g}", found->first, found->second);
}

std::string out_of(std::optional<std::int64_t> total) { return total ? strf("/{}", *total) : ""; }

bool is_slower(const LiveStatus& live) {
  return live.progress && live.progress->slowdown.value_or(0) >= notable_slowdown;
}

std::string slowdown(const LiveStatus& live) {
  return strf("{}× slower", rounded(live.progress.value_or(Progress{}).slowdown.value_or(1)));
}

int urgency_of(const Warning& warning) {
  if (warning.code == "nan_loss") return 3;
  if (warning.code == "silent" || warning.code == "slowdown") return 2;
  return is_alteration(warning) ? 0 : 1;
}

}  // namespace

LiveStatus live_status_of(const Job& job, const std::optional<Progress>& progress) {
  LiveStatus live{.altered = job.altered, .warnings = warnings_of(job, progress)};
  if (job.state == State::running && !job.attempts.empty() && !job.attempts.back().exit) {
    const auto& attempt = job.attempts.back();
    if (!attempt.queue_entry || attempt.queue_entry->waiting.empty()) live.running_since = attempt.started;
    live.progress = progress;
  }
  // While the user can still act on it, what the fall back costs is a warning of its own kind.
  for (auto& warning : live.warnings) {
    if (warning.code == "cpu_mode" && is_slower(live)) warning.code = "slowdown";
  }
  std::ranges::stable_sort(live.warnings, std::greater(), urgency_of);
  return live;
}

LiveStatus read_live_status(const Job& job, Time now) {
  return live_status_of(job, job.attempts.empty() ? std::nullopt : read_progress(job, now));
}

Line progress_line(const Progress& progress, std::size_t width) {
  Line line(width);
  if (progress.fraction) {
    if (width >= 24) line.add_bar(*progress.fraction, width >= 100 ? 20 : 10, Style::active).gap(1);
    line.add(strf("{:.0f}%", std::floor(*progress.fraction * 100 + 1e-9)));
  }
  for (const auto& part : {progress.left ? time_left(*progress.left) : "", loss(progress), pace(progress),
                           progress.epoch ? strf("epoch {:g}{}", *progress.epoch, out_of(progress.epochs)) : "",
                           progress.step ? strf("step {}{}", *progress.step, out_of(progress.total)) : ""}) {
    if (!part.empty() && width_of(part) <= line.gap().room()) line.add(part);
  }
  return line;
}

bool is_alteration(const Warning& warning) {
  return warning.code == "cpu_mode" || warning.code == "effective_batch" || warning.code == "precision" ||
         warning.code == "code";
}

std::string label_of(const Warning& warning, const LiveStatus& live) {
  if (warning.code == "nan_loss") return contains(warning.text, "NaN") ? "NaN loss" : "infinite loss";
  return warning.code == "slowdown" ? slowdown(live) : replace_all(warning.code, "_", " ");
}

Style style_of(const Warning& warning) { return warning.code == "nan_loss" ? Style::bad : Style::warning; }

Style style_of(State state) {
  switch (state) {
    case State::running: return Style::active;
    case State::succeeded: return Style::good;
    case State::failed: return Style::bad;
    case State::held: return Style::warning;
    case State::queued: return Style::plain;
    default: return Style::faint;
  }
}

}  // namespace trainctl::client
