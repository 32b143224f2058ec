#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "client/daemon_start.hpp"
#include "job/job_row.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::client {

/// Requests to the daemon, one at a time. If the daemon dies, it is started again and the request is repeated, which
/// every method allows. Failures throw Error.
class Connection {
 public:
  using Connect = os::Fd (*)(const os::Paths&);

  /// With `connect_if_running`, no daemon is ever started.
  explicit Connection(os::Paths paths = os::Paths::locate(), Connect connect = connect_or_start)
      : paths_(std::move(paths)), connect_(connect) {}

  [[nodiscard]] const os::Paths& paths() const { return paths_; }

  /// Connects without starting a daemon. Returns whether a daemon runs.
  bool attach();

  /// For a request that the daemon answers at once.
  Json call(const std::string& method, Json params = Json::object());
  /// The rest of `call`, after a `send`.
  Json await_answer();

  /// For a request that the daemon answers when something happens: `send`, then `receive` until the answer comes.
  void send(const std::string& method, Json params);
  /// Empty after `timeout`.
  std::optional<Json> receive(std::optional<Millis> timeout);

 private:
  using Clock = std::chrono::steady_clock;

  /// Sends `request_`, on a new connection if `broken`.
  void transmit(bool broken);
  [[noreturn]] void no_answer() const;

  os::Paths paths_;
  Connect connect_;
  os::Fd socket_;
  std::string request_;
  std::string input_;
  std::int64_t last_id_ = 0;
  int failures_ = 0;
  Clock::time_point sent_;
};

/// The jobs in a result of the form {"jobs": [...]}.
std::vector<Job> jobs_in(const Json& result);
std::vector<JobId> ids_of(const std::vector<Job>& jobs);
/// The rows in a result of `job.overview`, in the order of their ids.
std::vector<JobRow> rows_in(const Json& listing);
/// Empty where the value is null or absent.
std::string text_at(const Json& object, const char* key);

/// The jobs of these ids, in full. None at all if any has just been cleaned.
std::vector<Job> fetch_jobs(Connection& daemon, const std::vector<JobId>& ids);
bool has_unfinished_jobs(Connection& daemon);

/// A fresh key for a request that must take effect once, however often it is sent.
std::string new_request_key();

}  // namespace trainctl::client
