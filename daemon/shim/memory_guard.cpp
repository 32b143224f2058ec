#include "shim/memory_guard.hpp"

#include <algorithm>

#include "os/process.hpp"

namespace trainctl::shim {
namespace {

using namespace std::chrono_literals;

// Measuring starts fast, so that a short job is seen too, and slows down to the enforcing or observing interval.
constexpr Clock::duration first_interval = 10ms;
constexpr Clock::duration enforcing_interval = 50ms;
constexpr Clock::duration observing_interval = 500ms;

// Each pause is at least this many times what the measurement took, which bounds the cost for a huge job.
constexpr int pause_per_cost = 20;
constexpr int pause_per_exact_cost = 200;

std::int64_t total(const std::vector<pid_t>& processes, std::int64_t (*memory_of)(pid_t)) {
  std::int64_t sum = 0;
  for (const pid_t pid : processes) sum += memory_of(pid);
  return sum;
}

}  // namespace

MemoryGuard::MemoryGuard(const attempt::LaunchRecord& launch)
    : limit_(launch.memory_limit), interval_(first_interval), due_(Clock::now() + first_interval) {
  if (limit_ && launch.use_cgroups) cgroup_ = os::CgroupTree().create_limited(launch.token, *limit_);
}

void MemoryGuard::drop_cgroup() {
  if (cgroup_) cgroup_->remove();
  cgroup_.reset();
}

void MemoryGuard::measure(const std::vector<pid_t>& processes) {
  const auto began = Clock::now();
  const auto watched_limit = cgroup_ ? INT64_MAX : limit_.value_or(INT64_MAX);
  const auto is_over = [&](std::int64_t bytes) { return bytes > watched_limit; };

  oom_watch_.observe(processes, began);
  const auto at_most = total(processes, os::resident_memory);
  if (processes.size() <= 1) {
    current_ = at_most;
  } else if (is_over(at_most) || began >= exact_due_ || at_most > measured_at_size_ + (measured_at_size_ / 4)) {
    measured_at_size_ = at_most;
    current_ = total(processes, os::proportional_memory);
    exact_due_ = began + (Clock::now() - began) * pause_per_exact_cost;
  } else {
    current_ = std::min(current_, at_most);
  }
  peak_ = std::max(peak_, current_);

  // A fork or an exit in the middle of a measurement counts pages twice, so an excess must be seen again.
  times_over_ = is_over(current_) ? times_over_ + (processes.size() <= 1 ? 2 : 1) : 0;
  interval_ = std::min(interval_ * 2, limit_ ? enforcing_interval : observing_interval);
  const auto now = Clock::now();
  due_ = now + (times_over_ > 0 ? first_interval : std::max(interval_, (now - began) * pause_per_cost));
}

bool MemoryGuard::exceeded() const { return cgroup_ ? cgroup_->killed_at_limit() : times_over_ >= 2; }

}  // namespace trainctl::shim
