#include "client/connection.hpp"

#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/text.hpp"
#include "job/job_json.hpp"
#include "protocol/messages.hpp"

namespace trainctl::client {
namespace {

constexpr Millis answer_patience(60'000);
constexpr Millis longest_poll(3'600'000);
/// So that a request which crashes every daemon is not repeated for ever.
constexpr int max_failures = 20;

/// Returns false if the connection is broken or stuck.
bool send_all(int socket, std::string_view data) {
  while (!data.empty()) {
    const auto count = ::send(socket, data.data(), data.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      data.remove_prefix(static_cast<std::size_t>(count));
    } else if (pollfd room{socket, POLLOUT, 0}; (errno != EAGAIN && errno != EINTR) ||
                                                ::poll(&room, 1, static_cast<int>(answer_patience.count())) == 0) {
      return false;
    }
  }
  return true;
}

/// Returns false if the connection has ended.
bool receive_some(int socket, std::string& input) {
  try {
    return os::read_some(socket, input, 64 * kib);
  } catch (const std::system_error& error) {
    return error.code().value() == EAGAIN;
  }
}

}  // namespace

bool Connection::attach() {
  socket_ = connect_if_running(paths_);
  return static_cast<bool>(socket_);
}

Json Connection::call(const std::string& method, Json params) {
  send(method, std::move(params));
  return await_answer();
}

Json Connection::await_answer() {
  auto result = receive(answer_patience);
  if (!result) no_answer();
  return std::move(*result);
}

void Connection::no_answer() const {
  throw Error(Fault::unreachable, strf("the daemon does not answer; see {}", paths_.daemon_log()));
}

void Connection::send(const std::string& method, Json params) {
  request_ = protocol::request_line(++last_id_, method, std::move(params));
  failures_ = 0;
  transmit(false);
}

void Connection::transmit(bool broken) {
  for (;; broken = true) {
    if (broken && ++failures_ > max_failures) no_answer();
    if (broken || !socket_) socket_ = connect_(paths_);
    input_.clear();
    sent_ = Clock::now();
    if (send_all(socket_.get(), request_)) return;
  }
}

std::optional<Json> Connection::receive(std::optional<Millis> timeout) {
  const auto began = Clock::now();
  for (;;) {
    const auto left = timeout ? *timeout - std::chrono::floor<Millis>(Clock::now() - began) : longest_poll;
    pollfd ready{socket_.get(), POLLIN, 0};
    if (::poll(&ready, 1, static_cast<int>(std::clamp(left, Millis(0), longest_poll).count())) <= 0) {
      if (left <= Millis(0)) return std::nullopt;
    } else if (!receive_some(socket_.get(), input_)) {
      if (Clock::now() - sent_ > std::chrono::seconds(1)) failures_ = 0;
      transmit(true);
    } else if (input_.ends_with('\n')) {
      return protocol::read_result(std::exchange(input_, ""));
    }
  }
}

std::vector<Job> jobs_in(const Json& result) {
  std::vector<Job> jobs;
  for (const auto& job : result.at("jobs")) jobs.push_back(job_from_json(job));
  return jobs;
}

std::vector<JobId> ids_of(const std::vector<Job>& jobs) {
  std::vector<JobId> ids(jobs.size());
  std::ranges::transform(jobs, ids.begin(), &Job::id);
  return ids;
}

std::vector<JobRow> rows_in(const Json& listing) { return read_rows(listing.at("briefs").get<std::string>()); }

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

std::vector<Job> fetch_jobs(Connection& daemon, const std::vector<JobId>& ids) try {
  return ids.empty() ? std::vector<Job>() : jobs_in(daemon.call("job.list", {{"jobs", ids}}));
} catch (const Error& error) {
  if (error.fault() != Fault::no_such_job) throw;
  return {};
}

bool has_unfinished_jobs(Connection& daemon) {
  return !std::ranges::all_of(rows_in(daemon.call("job.overview")), has_ended, &JobRow::state);
}

std::string new_request_key() {
  std::array<std::uint64_t, 2> random{};
  if (::getentropy(random.data(), sizeof random) != 0) os::throw_errno("get random numbers");
  return strf("{:016x}{:016x}", random[0], random[1]);
}

}  // namespace trainctl::client
