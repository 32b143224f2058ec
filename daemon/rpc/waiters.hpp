#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>

#include "job/job.hpp"

namespace trainctl::rpc {

/// Requests whose answer waits for jobs to change.
class Waiters {
 public:
  enum class Until : std::uint8_t { any_change, all_ended };

  /// `answer` is called once, unless `client` has gone by then.
  void add(std::weak_ptr<void> client, std::set<JobId> jobs, Until until, std::function<void()> answer);

  /// Returns the answers that this change makes due.
  std::vector<std::function<void()>> on_change(const Job& job);

 private:
  struct Waiter {
    std::weak_ptr<void> client;
    std::set<JobId> jobs;
    Until until;
    std::function<void()> answer;
  };

  std::list<Waiter> waiters_;
};

}  // namespace trainctl::rpc
