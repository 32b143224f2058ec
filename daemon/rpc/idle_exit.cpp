#include "rpc/idle_exit.hpp"

#include <algorithm>

#include "os/allocation.hpp"

namespace trainctl::rpc {
namespace {

constexpr Millis wait_for_first_client(30'000);
constexpr Millis pause_for_notices(100);
constexpr Millis pause_between_looks(500);
/// What clusters usually allow between their SIGTERM and their SIGKILL.
constexpr Millis longest_grace(30'000);

}  // namespace

IdleExit::IdleExit(runtime::EventLoop& loop, supervisor::Supervisor& supervisor)
    : loop_(&loop), supervisor_(&supervisor), is_transient_(!os::allocation().empty()) {
  if (!is_transient_) return;
  loop.after(wait_for_first_client, [this] {
    had_client_ = true;
    stop_if_idle();
  });
  // Otherwise a visit from the login node would retry there the jobs that the allocation's end had cut off.
  if (os::is_visiting_allocation()) {
    cancel_all(Urgency::graceful);
  } else if (const auto pid = os::allocation_keeper()) {
    watch(os::find_process(*pid).value_or(os::Process{}));
  }
}

// Where a cluster tracks processes by their parents, it does not end a daemon or its jobs.
void IdleExit::watch(const os::Process& keeper) {
  if (const auto now = os::find_process(keeper.pid); now && now->start == keeper.start) {
    loop_->after(pause_between_looks, [this, keeper] { watch(keeper); });
    return;
  }
  loop_->after(longest_grace, [this] { cancel_all(Urgency::now); });
  cancel_all(Urgency::graceful);
}

void IdleExit::cancel_all(Urgency urgency) {
  const auto ids = supervisor_->jobs().unfinished_ids();
  if (!ids.empty()) supervisor_->cancel(ids, urgency);
}

void IdleExit::client_left() {
  --clients_;
  had_client_ = true;
  stop_if_idle();
}

void IdleExit::stop_if_idle() {
  if (!is_transient_ || !had_client_ || clients_ > 0) return;
  const auto is_live = [](const auto& entry) { return entry.second.job.state != State::held; };
  if (std::ranges::any_of(supervisor_->jobs().unfinished(), is_live)) return;
  if (supervisor_->notices().is_idle()) {
    loop_->stop();
  } else {
    loop_->after(pause_for_notices, [this] { stop_if_idle(); });
  }
}

}  // namespace trainctl::rpc
