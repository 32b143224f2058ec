#include "client/top/feed.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <mutex>
#include <thread>

#include "attempt/log.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "client/connection.hpp"
#include "client/job_input.hpp"
#include "client/job_list.hpp"
#include "client/top/log_tail.hpp"
#include "client/views.hpp"
#include "os/free_memory.hpp"
#include "os/system.hpp"
#include "os/variables.hpp"
#include "workspace/code.hpp"

namespace trainctl::client {

struct Feed::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  Snapshot snapshot;
  Focus focus;
  bool is_stale = false;     ///< The snapshot is wanted before its time.
  std::deque<Order> orders;  ///< The first is being carried out.
  os::Pipe news = os::make_pipe();

  template <typename Change>
  void publish(Change change) {
    const std::lock_guard lock(mutex);
    change(snapshot);
    os::write_all(news.write.get(), "n");
  }
};

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Millis refresh_time = 1s;
/// A waiting job's reason changes with time and with the GPUs, which no generation tells of.
constexpr Millis reasons_time = 10s;
constexpr Millis gpu_time = 10s;
constexpr Millis no_gpu_time = 60s;
/// Of processor time in each refresh. Where that does not reach all logs, they take turns.
constexpr Millis progress_budget = 4ms;
constexpr Bytes log_window = 64 * kib;

std::chrono::nanoseconds thread_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void put_in_order(std::vector<JobRow>& job_rows) {
  std::ranges::sort(job_rows, {}, [](const JobRow& job_row) {
    if (has_ended(job_row.state)) return std::pair(3, -job_row.id);
    return std::pair(job_row.state == State::running ? 0 : 1 + int{job_row.state == State::held}, job_row.id);
  });
}

void read_memory(const Attempt& attempt, Chosen& chosen) {
  if (attempt.exit) {
    chosen.peak_memory = attempt.exit->peak_memory;
    return;
  }
  for (const auto& sample : read_samples(attempt)) {
    chosen.memory = sample.memory;
    chosen.peak_memory = std::max(chosen.peak_memory, sample.memory);
  }
}

/// Reads the queue, and the files of the jobs in view.
class QueueReader {
 public:
  explicit QueueReader(const os::Paths& paths) : daemon_(paths) {}

  void refresh(const Focus& focus, Feed::Shared& shared) {
    const bool changed = refresh_rows(focus.all);
    refresh_jobs(focus, changed);
    refresh_live_statuses(focus.chosen);
    auto chosen = read_chosen(focus.chosen);
    const auto available = os::available_memory();
    shared.publish([&](Snapshot& snapshot) {
      snapshot.job_rows = job_rows_;
      snapshot.live_statuses.clear();
      for (const auto& [id, known] : known_) snapshot.live_statuses.emplace(id, known.live);
      snapshot.chosen = std::move(chosen);
      snapshot.available_memory = available;
      snapshot.heard = current_time();
      snapshot.problem.clear();
    });
  }

  /// Forgets the connection, whose next answer may belong to the request that failed.
  void start_over() {
    daemon_ = Connection(daemon_.paths());
    job_list_.generation.clear();
  }

 private:
  struct Known {
    Job job;
    LiveStatus live;
    std::optional<Progress> progress;
    std::optional<Clock::time_point> read;
  };

  bool refresh_rows(bool all) {
    const bool is_due = all != all_ || (has_queued_ && Clock::now() - listed_ > reasons_time);
    auto job_list = fetch_job_list_since(daemon_, all, is_due ? "" : job_list_.generation);
    if (!job_list) return false;
    job_list_ = std::move(*job_list);
    all_ = all;
    listed_ = Clock::now();
    has_queued_ = std::ranges::count(job_list_.job_rows, State::queued, &JobRow::state) > 0;
    put_in_order(job_list_.job_rows);
    job_rows_ = std::make_shared<const std::vector<JobRow>>(std::move(job_list_.job_rows));
    return true;
  }

  void learn(const Job& job) {
    auto& known = known_[job.id];
    if (known.job.attempts.size() != job.attempts.size()) known.progress.reset();
    if (known.job.revision != job.revision) known.read.reset();
    known.job = job;
    known.live = live_status_of(job, known.progress);
  }

  /// Has in full the jobs in view of which there may be more to tell than their briefs do.
  void refresh_jobs(const Focus& focus, bool changed) {
    std::vector<JobId> wanted;
    std::vector<JobId> missing;
    for (const auto& job_row : *job_rows_) {
      const bool is_plain =
          job_row.warnings == 0 && job_row.state != State::running && job_row.state != State::succeeded;
      if (job_row.id != focus.chosen && (is_plain || std::ranges::count(focus.in_view, job_row.id) == 0)) continue;
      wanted.push_back(job_row.id);
      const auto known = known_.find(job_row.id);
      const bool may_differ =
          known == known_.end() || (changed && (!has_ended(known->second.job.state) ||
                                                std::ssize(known->second.job.warnings) != job_row.warnings));
      if (!may_differ) continue;
      if (const auto running = job_list_.running.find(job_row.id); running != job_list_.running.end()) {
        learn(running->second);
      } else {
        missing.push_back(job_row.id);
      }
    }
    std::erase_if(known_, [&](const auto& entry) { return std::ranges::count(wanted, entry.first) == 0; });
    if (missing.empty()) return;
    try {
      for (const auto& job : jobs_in(daemon_.call("job.list", {{"jobs", missing}}))) learn(job);
    } catch (const Error& error) {
      // One was cleaned just now, and the next overview will not have it.
      if (error.fault() != Fault::no_such_job) throw;
    }
  }

  void refresh_live_statuses(JobId chosen) {
    std::vector<Known*> due;
    for (auto& [id, known] : known_) {
      const bool grows = known.job.state == State::running;
      const bool is_due = !known.read || (grows && Clock::now() - *known.read >= refresh_time / 2);
      if (is_due && !known.job.attempts.empty()) due.push_back(&known);
    }
    std::ranges::sort(due, {}, [&](const Known* known) {
      return std::tuple(known->job.id != chosen, known->read, known->job.state);
    });
    const auto deadline = thread_time() + progress_budget;
    for (std::size_t i = 0; i < due.size() && (i < 2 || thread_time() < deadline); ++i) {
      auto& known = *due[i];
      known.progress = read_progress(known.job, current_time());
      known.live = live_status_of(known.job, known.progress);
      known.read = Clock::now();
    }
  }

  std::shared_ptr<const Chosen> read_chosen(JobId id) {
    const auto known = known_.find(id);
    if (known == known_.end()) return nullptr;
    auto chosen = std::make_shared<Chosen>(Chosen{.job = known->second.job});
    if (chosen->job.attempts.empty()) return chosen;
    const auto& attempt = chosen->job.attempts.back();
    read_memory(attempt, *chosen);
    if (attempt.log != log_path_) {
      log_path_ = attempt.log;
      log_ = attempt::LogReader(log_path_);
      tail_ = {};
    }
    bool starts_midway = log_.skip_to_last(log_window);
    if (starts_midway) tail_ = {};
    for (Bytes taken = 0; taken < log_window;) {
      const auto piece = log_.read();
      if (piece.empty()) break;
      taken += std::ssize(piece);
      const auto first_break = std::exchange(starts_midway, false) ? piece.find_first_of("\r\n") : 0;
      tail_.append(std::string_view(piece).substr(first_break < piece.size() - 1 ? first_break : 0));
    }
    chosen->log = tail_.lines();
    return chosen;
  }

  Connection daemon_;
  JobList job_list_;  ///< Without its briefs.
  std::shared_ptr<const std::vector<JobRow>> job_rows_ = std::make_shared<const std::vector<JobRow>>();
  bool all_ = false;
  bool has_queued_ = false;
  Clock::time_point listed_;
  std::map<JobId, Known> known_;
  std::string log_path_;
  attempt::LogReader log_{""};
  LogTail tail_;
};

void watch_queue(const std::shared_ptr<Feed::Shared>& shared, const os::Paths& paths) {
  QueueReader reader(paths);
  for (Focus focus;;) {
    const auto began = thread_time();
    try {
      reader.refresh(focus, *shared);
    } catch (const std::exception& error) {
      reader.start_over();
      shared->publish([&](Snapshot& snapshot) { snapshot.problem = error.what(); });
    }
    // A huge queue that keeps changing is read less often, at about a hundredth of a core.
    const auto pause = std::chrono::floor<Millis>((thread_time() - began) * 100);
    std::unique_lock lock(shared->mutex);
    shared->changed.wait_for(lock, std::clamp(pause, refresh_time, 3 * refresh_time), [&] { return shared->is_stale; });
    shared->is_stale = false;
    focus = shared->focus;
  }
}

Gpus read_gpus(const os::Paths& paths) {
  Connection daemon(paths);
  const auto text_of = [](const Json& value) { return value.is_string() ? value.get<std::string>() : ""; };
  const auto result = daemon.call("gpu.list");
  Gpus gpus{.problem = text_of(result.at("problem"))};
  for (const auto& gpu : result.at("gpus")) {
    const auto health = text_of(gpu.at("health"));
    const auto& processes = gpu.at("processes");
    gpus.cards.push_back({.index = gpu.at("index"),
                          .name = text_of(gpu.at("name")),
                          .used = gpu.at("memory_used"),
                          .total = gpu.at("memory_total"),
                          .trouble = health == "ok" ? "" : strf("{}: {}", health, text_of(gpu.at("problem"))),
                          .jobs = gpu.at("jobs"),
                          .outsiders = std::count_if(processes.begin(), processes.end(),
                                                     [](const Json& process) { return process.at("job").is_null(); })});
  }
  return gpus;
}

void watch_gpus(const std::shared_ptr<Feed::Shared>& shared, const os::Paths& paths) {
  for (;;) {
    Gpus gpus;
    try {
      gpus = read_gpus(paths);
    } catch (const std::exception& error) {
      gpus.problem = error.what();
    }
    shared->publish([&](Snapshot& snapshot) { snapshot.gpus = gpus; });
    std::this_thread::sleep_for(gpus.cards.empty() && gpus.problem.empty() ? no_gpu_time : gpu_time);
  }
}

/// Returns what came of it.
std::string carry_out(const Order& order, Connection daemon) {
  if (order.verb == Verb::retry) {
    const auto spec = amend_spec(daemon.call("job.spec", {{"job", order.job}}).at("spec"), {});
    const auto result = daemon.call("job.retry", {{"job", order.job},
                                                  {"key", new_request_key()},
                                                  {"code", workspace::fingerprint_code(spec, os::own_variables())}});
    return strf("job {} is queued again as job {}", order.job, result.at("ids").at(0).get<JobId>());
  }
  const Json jobs = Json::array({order.job});
  if (order.verb == Verb::cancel || order.verb == Verb::kill) {
    const auto job = jobs_in(daemon.call("job.cancel", {{"jobs", jobs}, {"now", order.verb == Verb::kill}})).at(0);
    return has_ended(job.state) ? headline(job) : title_of(job) + " has been told to stop";
  }
  const auto job = jobs_in(daemon.call(order.verb == Verb::hold ? "job.hold" : "job.release", {{"jobs", jobs}})).at(0);
  if (order.verb == Verb::release) return title_of(job) + " is released";
  return title_of(job) + (job.state == State::running ? " runs on, and no attempt will follow until u releases it"
                                                      : " is held until u releases it");
}

void serve_orders(const std::shared_ptr<Feed::Shared>& shared, const os::Paths& paths) {
  for (;;) {
    std::unique_lock lock(shared->mutex);
    shared->changed.wait(lock, [&] { return !shared->orders.empty(); });
    const auto order = shared->orders.front();
    lock.unlock();
    Notice notice;
    try {
      notice.text = carry_out(order, Connection(paths));
    } catch (const std::exception& error) {
      notice = {error.what(), Style::bad};
    }
    notice.since = current_time();
    shared->publish([&](Snapshot& snapshot) {
      snapshot.notice = notice;
      shared->orders.pop_front();
      shared->is_stale = true;
    });
    shared->changed.notify_all();
  }
}

}  // namespace

Feed::Feed(os::Paths paths) : paths_(std::move(paths)), shared_(std::make_shared<Shared>()) {
  os::set_nonblocking(shared_->news.read.get());
  os::set_nonblocking(shared_->news.write.get());
  shared_->snapshot.memory = os::host_memory();
  shared_->snapshot.heard = current_time();
}

void Feed::start() {
  for (const auto work : {watch_queue, watch_gpus, serve_orders}) std::thread(work, shared_, paths_).detach();
}

int Feed::fd() const { return shared_->news.read.get(); }

Snapshot Feed::take() {
  std::array<char, 256> news{};
  [[maybe_unused]] const auto count = ::read(fd(), news.data(), news.size());
  const std::lock_guard lock(shared_->mutex);
  return shared_->snapshot;
}

void Feed::set_focus(const Focus& focus) {
  const std::lock_guard lock(shared_->mutex);
  if (focus == shared_->focus) return;
  // Rows that come into view as the queue moves wait for the next refresh, or a busy queue would be read nonstop.
  shared_->is_stale |= focus.chosen != shared_->focus.chosen || focus.all != shared_->focus.all;
  shared_->focus = focus;
  if (shared_->is_stale) shared_->changed.notify_all();
}

void Feed::give(const Order& order) {
  const std::lock_guard lock(shared_->mutex);
  shared_->orders.push_back(order);
  shared_->changed.notify_all();
}

bool Feed::finish_orders(Millis patience) {
  std::unique_lock lock(shared_->mutex);
  return shared_->changed.wait_for(lock, patience, [&] { return shared_->orders.empty(); });
}

}  // namespace trainctl::client
