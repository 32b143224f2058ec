#include "client/report/history.hpp"

#include <algorithm>
#include <cmath>

#include "attempt/log.hpp"
#include "client/progress.hpp"
#include "logs/progress.hpp"
#include "logs/scanner.hpp"

namespace trainctl::client::reporting {
namespace {

constexpr std::size_t most_stretches = 400;
constexpr std::size_t tail_size = 128 * kib;

/// Keeps the extremes of each stretch of points, and doubles the stretches whenever there are too many.
class Thinner {
 public:
  void add(Point point) {
    if (filled_ == length_ && stretches_.size() == most_stretches) {
      for (std::size_t i = 0; i < most_stretches / 2; ++i) {
        stretches_[i] = stretches_[2 * i];
        stretches_[i].add(stretches_[(2 * i) + 1].low);
        stretches_[i].add(stretches_[(2 * i) + 1].high);
      }
      stretches_.resize(most_stretches / 2);
      filled_ = length_ *= 2;
    }
    if (filled_ == length_) {
      stretches_.push_back({point, point});
      filled_ = 0;
    }
    if (stretches_.size() == 1 && filled_ == 0) first_ = point;
    stretches_.back().add(point);
    last_ = point;
    ++filled_;
  }

  [[nodiscard]] std::vector<Point> points() const {
    if (stretches_.empty()) return {};
    std::vector<Point> points{first_};
    const auto keep = [&](Point point) {
      if (point.x > points.back().x) points.push_back(point);
    };
    for (const auto& [low, high] : stretches_) {
      keep(low.x < high.x ? low : high);
      keep(low.x < high.x ? high : low);
    }
    keep(last_);
    return points;
  }

 private:
  struct Stretch {
    Point low;
    Point high;

    void add(Point point) {
      if (point.y < low.y) low = point;
      if (point.y > high.y) high = point;
    }
  };

  std::vector<Stretch> stretches_;
  Point first_;
  Point last_;
  std::int64_t length_ = 1;
  std::int64_t filled_ = 1;
};

/// One metric by its offsets in the output: the first that is offered, since a job may print several losses.
struct Curve {
  std::string name;
  Thinner thinner;
  std::optional<std::int64_t> diverged;

  void offer(const logs::Metric& metric, std::int64_t offset) {
    if (name.empty() || (metric.name == "loss" && name != "loss")) *this = {metric.name};
    if (metric.name != name) return;
    if (std::isfinite(metric.value)) {
      thinner.add({static_cast<double>(offset), metric.value});
    } else if (!diverged) {
      diverged = offset;
    }
  }

  [[nodiscard]] std::vector<Point> in_time(const std::vector<Sample>& samples) const {
    auto points = thinner.points();
    for (auto& point : points) point.x = time_of(samples, static_cast<std::int64_t>(point.x));
    return points;
  }
};

}  // namespace

History read_history(const Attempt& attempt, Time now) {
  static constexpr std::string_view gap_notice = "\n[trainctl: ";
  History history;
  const auto duration = attempt.exit ? attempt.exit->duration : now - attempt.started;
  history.seconds = std::max(std::chrono::duration<double>(duration).count(), 0.001);

  Curve loss;
  Curve validation;
  std::int64_t left_out = 0;
  const logs::ProgressTracker::Listener listener = [&](const logs::Reading& reading, std::int64_t offset) {
    for (const auto& metric : reading.metrics) {
      if (!logs::is_loss(metric.name)) continue;
      (logs::is_training_loss(metric.name) ? loss : validation).offer(metric, offset + left_out);
    }
  };
  logs::ProgressTracker tracker;
  attempt::LogReader reader(attempt.log);
  for (auto piece = reader.read(); !piece.empty(); piece = reader.read()) {
    const auto gap = std::min(piece.find(gap_notice), piece.size());
    tracker.feed(std::string_view(piece).substr(0, gap), listener);
    logs::Scanner notice{piece, gap + gap_notice.size()};
    if (const auto bytes = notice.integer(); bytes && notice.take(" bytes of output are left out")) left_out += *bytes;
    tracker.feed(std::string_view(piece).substr(gap), listener);
    history.tail += piece;
    if (history.tail.size() > 2 * tail_size) history.tail.erase(0, history.tail.size() - tail_size);
  }
  tracker.flush(listener);
  if (std::ssize(history.tail) < tracker.bytes_fed()) history.tail.erase(0, history.tail.find_first_of("\r\n"));

  auto samples = read_samples(attempt);
  Thinner memory;
  for (const auto& sample : samples) memory.add({sample.seconds, static_cast<double>(sample.memory)});
  // The peak has no time of its own, but an attempt that ran out of memory had it last.
  const bool ran_out = attempt.diagnosis && attempt.diagnosis->cause == Cause::host_oom;
  if (attempt.exit && attempt.exit->peak_memory > 0 && (samples.empty() || ran_out)) {
    memory.add({history.seconds, static_cast<double>(attempt.exit->peak_memory)});
  }
  history.memory = memory.points();
  if (!samples.empty()) history.seconds = std::max(history.seconds, samples.back().seconds);
  samples.push_back(
      {history.seconds, std::max(tracker.bytes_fed() + left_out, samples.empty() ? 0 : samples.back().offset)});
  history.loss = loss.in_time(samples);
  history.validation_loss = validation.in_time(samples);
  if (loss.diverged) history.diverged = time_of(samples, *loss.diverged);
  return history;
}

}  // namespace trainctl::client::reporting
