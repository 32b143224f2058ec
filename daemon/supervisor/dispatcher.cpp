#include "supervisor/dispatcher.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/system.hpp"
#include "runtime/log.hpp"
#include "supervisor/launching.hpp"
#include "supervisor/transitions.hpp"

namespace trainctl::supervisor {
namespace {

constexpr Millis shortest_poll(200);
constexpr Millis longest_poll(5000);
/// Less is the gap between reading two clocks.
constexpr Millis least_clock_shift(250);

}  // namespace

Dispatcher::Dispatcher(runtime::Loop& loop, Jobs& jobs, GpuWatch& gpus, LiveSettings& settings,
                       std::function<void(JobId)> begun)
    : loop_(&loop), jobs_(&jobs), gpus_(&gpus), settings_(&settings), begun_(std::move(begun)) {}

scheduler::Host Dispatcher::host() {
  static const std::int64_t cpus = std::max(std::thread::hardware_concurrency(), 1U);
  const auto& settings = settings_->current();
  return {gpus_->inventory(), os::host_memory(), cpus, settings.max_parallel, settings.gpus};
}

Millis Dispatcher::clock_shift_of(const Job& job, Time time) {
  if (job.state == State::running || job.attempts.empty()) return Millis(0);
  const auto steady = loop_->steady_now();
  auto& anchor = anchors_[job.id];
  if (anchor.attempts != job.attempts.size()) {
    // Only the clock can be at fault if it is behind an end that the wait was counted from: it was set back while no
    // daemon ran, and the wait begins again.
    const Time ended = job.attempts.back().ended.value_or(time);
    const bool was_set_back = time < ended && std::max(job.not_before, job.crowds_from) > ended;
    anchor = {job.attempts.size(), was_set_back ? ended : time, steady};
  }
  const auto shift = time - anchor.time - std::chrono::floor<Millis>(steady - anchor.since);
  return std::chrono::abs(shift) < least_clock_shift ? Millis(0) : shift;
}

scheduler::Pass Dispatcher::look() {
  const Time time = loop_->now();
  std::erase_if(anchors_, [&](const auto& anchor) { return !jobs_->unfinished().contains(anchor.first); });
  std::vector<scheduler::Member> members;
  members.reserve(jobs_->unfinished().size());
  for (const auto& [id, entry] : jobs_->unfinished()) {
    const auto clock_shift = clock_shift_of(entry.job, time);
    if (entry.job.state == State::held) continue;
    const auto passed = passed_.find(id);
    members.push_back(
        {&entry.job, &entry.spec, jobs_->awaited_by(entry), passed == passed_.end() ? 0 : passed->second, clock_shift});
  }
  return {std::move(members), host(), time};
}

void Dispatcher::dispatch_soon() {
  if (std::exchange(is_posted_, true)) return;
  loop_->post([this] {
    is_posted_ = false;
    dispatch();
  });
}

void Dispatcher::dispatch() {
  try {
    skip_the_doomed();
    if (awaits_reading_) return;
    const auto pass = look();
    // A driver that could not be asked, as just after a boot, may answer by now.
    const bool may_have_cards = !gpus_->report().problem.empty() && !pass.starts().empty();
    if (gpus_->was_ever_read() && !pass.wants_cards() && !may_have_cards) {
      begin(pass);
      return;
    }
    // Someone else may have taken a card at any time, so every placement rests on a reading made for it.
    awaits_reading_ = true;
    gpus_->when_read_since(gpus_->was_ever_read() ? loop_->steady_now() : GpuWatch::Clock::time_point(), [this] {
      awaits_reading_ = false;
      begin(look());
    });
  } catch (const Error& error) {
    log::error(error.what());
    wake_at(loop_->now() + pause_after_trouble);
  }
}

void Dispatcher::skip_the_doomed() {
  for (auto doomed = jobs_->doomed(); !doomed.empty(); doomed = jobs_->doomed()) {
    jobs_->change_all(doomed, [&](Job& job) { skip(job, jobs_->unfinished().at(job.id).obstacle, loop_->now()); });
  }
}

void Dispatcher::begin(const scheduler::Pass& pass) {
  const auto starts = pass.starts();
  if (const auto time = pass.wake()) wake_at(*time);
  if (const auto time = gpus_->next_end_of_rest(); time && pass.wants_cards()) wake_at(*time);
  poll_pause_ = pass.watches_cards() ? std::clamp(poll_pause_ * 5 / 4, shortest_poll, longest_poll) : Millis(0);
  if (pass.watches_cards()) wake_at(loop_->now() + poll_pause_);
  for (const JobId id : pass.passed()) ++passed_[id];
  std::erase_if(passed_, [&](const auto& count) { return !jobs_->unfinished().contains(count.first); });

  const auto inventory = gpus_->inventory();
  for (const auto& placement : starts) {
    try {
      jobs_->change(placement.job, [&](Job& job) {
        begin_attempt(job, inventory.with_ids(placement.gpus), new_token(), os::boot_id(), loop_->now());
        if (const auto* executor = jobs_->unfinished().at(job.id).spec.executor; executor->has_queue) {
          note_queue_entry(job, {.waiting = "being submitted", .executor = executor}, std::nullopt);
        } else {
          job.attempts.back().unplaced = inventory.gpus.empty() && !job.next.cpu_mode && job.need.count != 0;
        }
      });
    } catch (const Error& error) {
      log::error(strf("job {}: {}", placement.job, error.what()));
      wake_at(loop_->now() + pause_after_trouble);
      return;
    }
    passed_.erase(placement.job);
    begun_(placement.job);
  }
}

void Dispatcher::wake_at(Time time) {
  const auto delay = time - loop_->now();
  const auto due = loop_->steady_now() + delay;
  // The same time comes out a little different at each look, which must not cost a timer each time.
  if (alarm_ && *alarm_ <= due + std::max(Millis(2), delay / 100)) return;
  alarm_ = due;
  loop_->after(delay, [this, due] {
    if (alarm_ != due) return;
    alarm_.reset();
    dispatch();
  });
}

}  // namespace trainctl::supervisor
