#include "api/tenancy.hpp"

#include <algorithm>

#include "platform/allocation.hpp"

namespace trainctl::api {
namespace {

constexpr Millis wait_for_first_client(30'000);
constexpr Millis pause_for_notices(100);

}  // namespace

Tenancy::Tenancy(runtime::Loop& loop, supervisor::Supervisor& supervisor)
    : loop_(&loop), supervisor_(&supervisor), is_transient_(!platform::allocation().empty()) {
  if (!is_transient_) return;
  loop.after(wait_for_first_client, [this] {
    had_client_ = true;
    stop_if_idle();
  });
}

void Tenancy::client_left() {
  --clients_;
  had_client_ = true;
  std::vector<JobId> orphans;
  std::erase_if(ties_, [&](const auto& tie) {
    if (tie.first.expired()) std::ranges::copy(tie.second, std::back_inserter(orphans));
    return tie.first.expired();
  });
  if (!orphans.empty()) supervisor_->cancel(orphans, Urgency::graceful);
  stop_if_idle();
}

void Tenancy::stop_if_idle() {
  if (!is_transient_ || !had_client_ || clients_ > 0) return;
  const auto is_live = [](const auto& entry) { return entry.second.job.state != State::held; };
  if (std::ranges::any_of(supervisor_->jobs().unfinished(), is_live)) return;
  if (supervisor_->notices().is_idle()) {
    loop_->stop();
  } else {
    loop_->after(pause_for_notices, [this] { stop_if_idle(); });
  }
}

}  // namespace trainctl::api
