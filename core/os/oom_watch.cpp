#include "os/oom_watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "os/file.hpp"

namespace trainctl::os {
namespace {

/// A launcher can take half a minute to stop its other ranks and exit. A kill much older than that was survived.
constexpr std::chrono::minutes relevance(2);

}  // namespace

OomWatch::OomWatch(std::string proc) : proc_(std::move(proc)), tree_(proc_), machine_(machine_kills()) {
  if (const auto own = tree_.group_of(::getpid())) groups_[own->path()] = own->oom_kills();
}

std::optional<std::int64_t> OomWatch::machine_kills() const {
  return number_after(try_read_file(proc_ + "/vmstat").value_or(""), "oom_kill");
}

void OomWatch::observe(const std::vector<pid_t>& processes, Clock::time_point now) {
  for (const pid_t pid : processes) {
    const auto group = tree_.group_of(pid);
    if (group && !groups_.contains(group->path())) groups_[group->path()] = group->oom_kills();
  }
  processes_.insert(processes_.end(), processes.begin(), processes.end());
  update(now);
  processes_ = processes;
}

bool OomWatch::is_dead_or_dying(pid_t pid) const {
  const auto status = try_read_file(proc_ + "/" + std::to_string(pid) + "/status");
  if (!status) return true;
  // A large process takes a while to go, with its SIGKILL pending all that time.
  const auto pending = status->find("ShdPnd:");
  const auto mask = pending == std::string::npos ? 0 : std::strtoull(status->c_str() + pending + 7, nullptr, 16);
  return (mask & (1U << (SIGKILL - 1))) != 0;
}

std::int64_t OomWatch::update(Clock::time_point now) {
  if (now - last_kill_ > relevance) kills_ = 0;
  const auto machine = machine_kills();
  const auto moved = machine.value_or(0) - machine_.value_or(0);
  machine_ = machine;

  std::int64_t ours = groups_.empty() ? moved : 0;
  bool has_no_stranger = false;  // Then the victim was the job's, even if it lived too briefly to be seen.
  for (auto& [path, known] : groups_) {
    const auto count = Cgroup(path).oom_kills();
    ours = std::max(ours, count && known ? *count - *known : moved);
    if (const auto members = known && count > known ? Cgroup(path).members() : std::vector<pid_t>(); !members.empty())
      has_no_stranger =
          std::ranges::all_of(members, [&](pid_t pid) { return std::ranges::count(processes_, pid) > 0; });
    known = count;
  }
  const auto is_victim = [this](pid_t pid) { return is_dead_or_dying(pid); };
  if (ours > 0 && (has_no_stranger || std::ranges::any_of(processes_, is_victim))) {
    kills_ += ours;
    last_kill_ = now;
  }
  return moved;
}

std::optional<std::int64_t> OomWatch::recent_kills(Clock::time_point now, bool by_sigkill) {
  const auto at_the_end = update(now);
  if (!machine_ && kills_ == 0) return std::nullopt;
  return std::max(kills_, by_sigkill ? at_the_end : 0);
}

}  // namespace trainctl::os
