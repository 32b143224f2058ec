#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "os/paths.hpp"
#include "runtime/loop.hpp"
#include "supervisor/jobs.hpp"

namespace trainctl::supervisor {

/// Sends what jobs' `notify` asks for.
///
/// A notice is stored with the change that makes it due, and removed once it has been sent or given up, so each is
/// sent at least once. Each receiver has a queue of its own, and so a slow one holds up no other. A job's notices
/// reach a receiver in order.
class Notices {
 public:
  Notices(runtime::Loop& loop, store::Store& store, Jobs& jobs, const os::Paths& paths);

  /// Whether none is due, being sent, or waiting to be sent again.
  [[nodiscard]] bool is_idle() const { return lanes_.empty() && !will_look_; }

 private:
  struct Lane {
    std::deque<store::DueNotice> waiting;
    std::set<JobId> sending;
    std::int64_t last_turn = 0;
  };

  void record(const Jobs::Entry& before, const Job& after);
  void look_soon();
  void look();
  void send_more();
  void send(const store::DueNotice& due);
  void finish(const store::DueNotice& due, const std::optional<std::string>& warning);

  runtime::Loop* loop_;
  store::Store* store_;
  Jobs* jobs_;
  os::Paths paths_;
  std::map<std::string, Lane> lanes_;  ///< By receiver.
  std::int64_t last_seen_ = 0;
  std::int64_t turns_ = 0;
  std::size_t sending_ = 0;
  bool will_look_ = false;
};

}  // namespace trainctl::supervisor
