#include "rpc/waiters.hpp"

namespace trainctl::rpc {

void Waiters::add(std::weak_ptr<void> client, std::set<JobId> jobs, Until until, std::function<void()> answer) {
  waiters_.remove_if([](const Waiter& waiter) { return waiter.client.expired(); });
  waiters_.push_back({std::move(client), std::move(jobs), until, std::move(answer)});
}

std::vector<std::function<void()>> Waiters::on_change(const Job& job) {
  std::vector<std::function<void()>> due;
  waiters_.remove_if([&](Waiter& waiter) {
    if (waiter.client.expired()) return true;
    if (!waiter.jobs.contains(job.id)) return false;
    if (has_ended(job.state)) waiter.jobs.erase(job.id);
    if (waiter.until == Until::all_ended && !waiter.jobs.empty()) return false;
    due.push_back(std::move(waiter.answer));
    return true;
  });
  return due;
}

}  // namespace trainctl::rpc
