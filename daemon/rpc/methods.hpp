#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "protocol/messages.hpp"
#include "rpc/idle_exit.hpp"
#include "rpc/waiters.hpp"
#include "runtime/event_loop.hpp"
#include "supervisor/supervisor.hpp"

namespace trainctl::rpc {

/// Where the answer to one request goes.
struct Caller {
  std::weak_ptr<void> client;
  /// Takes a function that returns the result or throws the error. Called once, at once or later.
  std::function<void(const std::function<Json()>&)> answer;
};

/// The socket's methods, in terms of the supervisor. docs/protocol.md describes them.
class Methods {
 public:
  Methods(runtime::EventLoop& loop, supervisor::Supervisor& supervisor, std::string socket);

  /// Throws instead of answering where the request is wrong.
  void call(const protocol::Request& request, const Caller& caller);

  void client_came() { idle_exit_.client_came(); }
  /// Cancels the jobs that the client had tied to itself.
  void client_left();

 private:
  /// What the user must hear of the daemon itself, as `warnings`.
  void add_alerts(Json& result) const;
  [[nodiscard]] supervisor::Intake::Done answering(const Caller& caller) const;
  [[nodiscard]] Json status() const;
  void submit(const Json& params, const Caller& caller);
  void retry(const Json& params, const Caller& caller);
  Json hold_or_release(const Json& params, bool hold);
  Json cancel(const Json& params);
  Json list(const Json& params);
  Json overview(const Json& params);
  Json exposed(const Json& params);
  void watch(const Json& params, const Caller& caller);
  void wait(const Json& params, const Caller& caller);
  void clean(const Json& params, const Caller& caller);

  /// For a sweep's name, all its jobs.
  std::vector<JobId> resolve_all(const Json& reference);
  JobId resolve(const Json& reference) { return resolve_all(reference).back(); }
  /// The jobs that `params.jobs` names, each once.
  std::vector<JobId> named_jobs(const Json& params);
  /// The same, or without any: the unfinished jobs, and the recent or `all` that have ended.
  std::vector<JobId> listed_jobs(const Json& params);
  void require_ended(JobId id, std::string_view verb);
  Json show(const std::vector<JobId>& ids);

  runtime::EventLoop* loop_;
  supervisor::Supervisor* supervisor_;
  std::string socket_;
  Waiters waiters_;
  IdleExit idle_exit_;
  std::vector<std::pair<std::weak_ptr<void>, std::vector<JobId>>> ties_;
};

}  // namespace trainctl::rpc
