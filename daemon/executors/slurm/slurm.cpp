#include "executors/slurm/slurm.hpp"

#include <algorithm>
#include <utility>

#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "executors/outcome.hpp"
#include "executors/slurm/batch.hpp"
#include "os/system.hpp"

namespace trainctl::executors {
namespace {

using namespace std::chrono_literals;
using Kind = slurm::HandOver::Kind;

/// No minute has more than six queries.
constexpr auto least_query_gap = 10500ms;
constexpr auto usual_query_gap = 15s;
constexpr Millis shortest_look(100);
constexpr Millis longest_look(2000);
constexpr Millis look_per_attempt(5);
constexpr Millis shortest_pause(1000);
constexpr Millis longest_pause(30'000);
/// How long a node's last writes may take to show on a network disk.
constexpr auto network_disk_lag = 60s;
constexpr auto longest_completing = 2min;
/// What a shim gets, after the job's grace, before Slurm is asked to end it.
constexpr auto time_to_obey = 15s;

Outcome cancelled() { return {.exit = {.by = EndedBy::cancel}, .ended = current_time()}; }

}  // namespace

SlurmExecutor::SlurmExecutor(runtime::Loop& loop, KeptProgram& shim, std::string state_folder)
    : loop_(&loop), shim_(&shim), state_folder_(std::move(state_folder)) {}

void SlurmExecutor::start(const Handle& handle, const Launch& launch, Listener listener) {
  shim_->lasting_copy();
  follow(handle, std::move(listener), launch);
}

bool SlurmExecutor::adopt(const Handle& handle, Listener listener) {
  follow(handle, std::move(listener), std::nullopt);
  return os::exists(attempt::Folder{handle.folder}.exit_record());
}

void SlurmExecutor::follow(const Handle& handle, Listener listener, std::optional<Launch> launch) {
  attempts_[handle.token] = {.handle = handle, .listener = std::move(listener), .launch = std::move(launch)};
  to_hand_over_.push_back(handle.token);
  // Not at once, so that an adopted attempt which is to stop is never released.
  loop_->post([this] { hand_over_next(); });
}

void SlurmExecutor::stop(const Handle& handle, Urgency urgency) {
  const auto found = attempts_.find(handle.token);
  if (found == attempts_.end()) return;
  auto& attempt = found->second;
  attempt.is_stopping = true;
  attempt.requests += urgency == Urgency::now ? attempt::kill_request : attempt::stop_request;
  attempt.cancel_at = Clock::now() + time_to_obey + (urgency == Urgency::now ? Millis(0) : handle.grace);
  if (attempt.launch && !attempt.job.id && in_hand_ != handle.token) finish(handle.token, cancelled());
  look_soon(Millis(0));
}

void SlurmExecutor::hold(const Handle& handle, bool is_held) {
  const auto found = attempts_.find(handle.token);
  if (found == attempts_.end() || std::exchange(found->second.is_held, is_held) == is_held) return;
  if (std::ranges::count(to_hand_over_, handle.token) == 0) to_hand_over_.push_back(handle.token);
  loop_->post([this] { hand_over_next(); });
}

void SlurmExecutor::end_if_idle(const Handle& handle) {
  if (attempts_.contains(handle.token)) attempts_.at(handle.token).requests += attempt::stall_request;
}

std::string SlurmExecutor::default_device(const Spec& spec) const {
  return spec.gpus > 0 || spec.gpu_memory || slurm::asks_for_gpus(spec.queue.args) ? "cuda" : "cpu";
}

void SlurmExecutor::hand_over_next() {
  for (auto* line : {&to_hand_over_, &put_off_}) {
    while (!line->empty() && !attempts_.contains(line->front())) line->pop_front();
  }
  auto& line = to_hand_over_.empty() && !is_pausing_ ? put_off_ : to_hand_over_;
  if (!in_hand_.empty() || line.empty()) return;
  in_hand_ = line.front();
  line.pop_front();
  const auto& attempt = attempts_.at(in_hand_);
  const slurm::HandOverOptions options{.keep_held = attempt.is_stopping || attempt.is_held,
                                       .check_fit = attempt.may_not_fit,
                                       .hold_again = attempt.is_held};
  loop_->offload([handle = attempt.handle, launch = attempt.launch, shim = shim_->last_copy(),
                  options] { return slurm::hand_over(handle, launch, shim, options); },
                 [this](const auto& result) {
                   slurm::HandOver handed{.kind = Kind::later};
                   try {
                     handed = result();
                   } catch (const std::exception& error) {
                     handed.words = error.what();
                   }
                   on_handed_over(std::exchange(in_hand_, ""), handed);
                   hand_over_next();
                 });
}

void SlurmExecutor::on_handed_over(const std::string& token, const slurm::HandOver& result) {
  if (!attempts_.contains(token)) return;
  auto& attempt = attempts_.at(token);
  if (!result.environment.empty()) {
    attempt.cluster = result.cluster;
    auto& cluster = clusters_[attempt.cluster];
    cluster.environment = result.environment;
    cluster.may_have_strays = cluster.may_have_strays || (!result.id && result.kind != Kind::refused);
  }
  if (result.id && !attempt.job.id) attempt.known_since = Clock::now();
  if (result.id) attempt.launch.reset();
  last_news_ = Clock::now();
  look_soon(shortest_look);

  if (result.kind == Kind::never_started) {
    finish(token, {.kind = Outcome::Kind::never_started});
  } else if (attempt.is_stopping && attempt.launch) {
    finish(token, cancelled());
  } else if (result.kind == Kind::refused) {
    finish(token, {.exit = {.by = EndedBy::start_error, .start_error = result.words, .queue_end = QueueEnd::refused},
                   .ended = current_time()});
  } else if (result.kind == Kind::later) {
    if (!attempt.traces.started) tell(attempt, {.id = result.id ? result.id : attempt.job.id, .waiting = result.words});
    put_off_.push_back(token);
    if (std::exchange(is_pausing_, true)) return;
    pause_ = std::clamp(pause_ * 2, shortest_pause, longest_pause);
    loop_->after(pause_, [this] {
      is_pausing_ = false;
      hand_over_next();
    });
  } else {
    pause_ = Millis(0);
    attempt.job.id = result.id;
    // What an earlier daemon has told of it stands until there is news.
    if (!result.was_released && !attempt.traces.started) tell(attempt, {.id = result.id, .waiting = "just submitted"});
  }
}

void SlurmExecutor::look_soon(Millis delay) {
  const auto time = Clock::now() + delay;
  if (next_look_ && *next_look_ <= time) return;
  next_look_ = time;
  loop_->after(delay, [this, time] {
    if (next_look_ != time) return;
    next_look_.reset();
    look();
  });
}

void SlurmExecutor::look() {
  if (std::exchange(is_looking_, true)) return;
  struct Visit {
    Handle handle;
    std::string requests;
    bool has_ended = false;
    std::optional<slurm::Traces> traces;
  };
  std::vector<Visit> visits;
  for (const auto& [token, attempt] : attempts_) {
    if (attempt.job.id) visits.push_back({attempt.handle, attempt.requests, attempt.end.has_value()});
  }
  const auto visit_all = [visits] {
    auto visited = visits;
    for (auto& visit : visited) {
      try {
        if (!visit.requests.empty()) slurm::leave_requests(visit.handle, visit.requests);
        visit.traces = slurm::read_traces(visit.handle, visit.has_ended);
      } catch (const std::exception&) {
        visit.traces.reset();  // It is looked at again, and `scancel` does not need the folder.
      }
    }
    return visited;
  };
  loop_->offload(visit_all, [this](const auto& result) {
    is_looking_ = false;
    for (auto& [handle, requests, had_ended, traces] : result()) {
      if (!traces || !attempts_.contains(handle.token)) continue;
      attempts_.at(handle.token).requests.erase(0, requests.size());
      on_traces(attempts_.at(handle.token), std::move(*traces), had_ended);
    }
    bool has_work = !attempts_.empty();
    for (const auto& [name, cluster] : clusters_) {
      ask_if_due(name);
      cancel_if_due(name);
      has_work = has_work || cluster.may_have_strays || cluster.is_asking || !cluster.strays.empty();
    }
    const auto calm = std::chrono::ceil<Millis>(Clock::now() - last_news_) / 20;
    if (has_work)
      look_soon(std::max(std::clamp(calm, shortest_look, longest_look), look_per_attempt * std::ssize(attempts_)));
  });
}

void SlurmExecutor::on_traces(Followed& attempt, slurm::Traces traces, bool had_ended) {
  if (traces.record && !attempt.traces.record) attempt.changed_at = last_news_ = Clock::now();
  const auto before = std::exchange(attempt.traces, std::move(traces));
  const auto& now = attempt.traces;
  if (now.started && (!before.started || now.nodes != before.nodes)) {
    last_news_ = Clock::now();
    tell(attempt, {.id = attempt.job.id, .nodes = now.nodes});
  }
  if (now.silence != before.silence)
    loop_->post([told = attempt.listener.silence, level = now.silence] { told(level); });
  const bool has_settled = had_ended && (now.record || attempt.is_stopping || os::is_on_local_disk(state_folder_) ||
                                         Clock::now() - attempt.changed_at > network_disk_lag);
  if (has_settled || slurm::speaks_for_itself(now)) conclude(attempt.handle.token);
}

void SlurmExecutor::ask_if_due(const std::string& name) {
  auto& cluster = clusters_.at(name);
  const auto now = Clock::now();
  bool is_wanted = cluster.may_have_strays;
  bool is_urgent = cluster.may_have_strays;
  for (const auto& [token, attempt] : attempts_) {
    if (attempt.cluster != name || !attempt.job.id || attempt.end) continue;
    // Each gets the time in which most jobs start or are given a reason not to, or finish ending.
    const bool is_waiting = !attempt.has_reason && !attempt.traces.started && now - attempt.known_since > 3s;
    is_urgent = is_urgent || is_waiting || (attempt.traces.record && now - attempt.changed_at > 1s);
    is_wanted = is_wanted || is_urgent || now - attempt.known_since > least_query_gap;
  }
  const bool is_early = cluster.asked_at && now - *cluster.asked_at < (is_urgent ? least_query_gap : usual_query_gap);
  if (cluster.is_asking || !is_wanted || is_early) return;
  cluster.is_asking = true;
  loop_->offload([environment = cluster.environment] { return slurm::query(environment); },
                 [this, name, now](const auto& result) {
                   clusters_.at(name).is_asking = false;
                   clusters_.at(name).asked_at = Clock::now();
                   const auto [jobs, problem] = result();
                   if (jobs) on_answer(name, *jobs, now);
                   // Not knowing is no proof of an end.
                   for (auto& [token, attempt] : attempts_) {
                     if (!jobs && attempt.cluster == name && attempt.job.id && !attempt.traces.started)
                       tell(attempt, {.id = attempt.job.id, .waiting = "Slurm does not answer: " + problem});
                   }
                   look_soon(Millis(0));
                 });
}

void SlurmExecutor::on_answer(const std::string& name, const std::vector<slurm::Listed>& jobs,
                              Clock::time_point asked_at) {
  auto& cluster = clusters_.at(name);
  cluster.may_have_strays = false;
  std::map<std::int64_t, const slurm::Listed*> ours;
  for (const auto& job : jobs) {
    if (!job.script.starts_with(state_folder_ + "/")) continue;
    const auto folder = os::parent_of(job.script);
    const auto found = attempts_.find(folder.substr(folder.rfind('-') + 1));
    const bool is_undecided = found != attempts_.end() && !found->second.job.id;
    if (found != attempts_.end() && found->second.job.id == job.id) {
      ours[job.id] = &job;
    } else if (job.state == "PENDING" && job.reason.starts_with("JobHeld")) {
      cluster.may_have_strays = cluster.may_have_strays || is_undecided;
      if (!is_undecided) cluster.strays.insert(job.id);
    }
  }
  // A site's wrapper may submit a copy of the script, so the id alone counts too.
  for (const auto& job : jobs) ours.emplace(job.id, &job);

  for (auto& [token, attempt] : attempts_) {
    if (attempt.cluster != name || !attempt.job.id || attempt.known_since > asked_at || attempt.end) continue;
    const auto found = ours.find(attempt.job.id.value_or(0));
    const auto listed = found == ours.end() ? slurm::Listed{} : *found->second;
    if (slurm::is_final(listed.state) || listed.state.empty()) {
      attempt.end = listed;
      attempt.changed_at = Clock::now();
    } else if (attempt.traces.record && Clock::now() - attempt.changed_at > longest_completing) {
      attempt.end.emplace();
    } else if (!attempt.traces.started) {
      attempt.has_reason = listed.state == "PENDING" && listed.reason != "None";
      tell(attempt, {.id = attempt.job.id, .waiting = attempt.has_reason ? listed.reason : lower(listed.state)});
      if (listed.reason == "BadConstraints" && !std::exchange(attempt.may_not_fit, true))
        to_hand_over_.push_back(token);
    }
  }
  hand_over_next();
}

void SlurmExecutor::cancel_if_due(const std::string& name) {
  auto& cluster = clusters_.at(name);
  if (cluster.is_cancelling) return;
  std::vector ids(cluster.strays.begin(), cluster.strays.end());
  cluster.strays.clear();
  std::vector<std::string> tokens;
  for (const auto& [token, attempt] : attempts_) {
    // A job that has not begun will find its request if it does, and one that has obeys it more gently than Slurm.
    const bool is_pending = !attempt.traces.started && attempt.requests.empty();
    if (attempt.cluster != name || !attempt.job.id || !attempt.cancel_at) continue;
    if (!is_pending && *attempt.cancel_at > Clock::now()) continue;
    ids.push_back(attempt.job.id.value_or(0));
    tokens.push_back(token);
  }
  if (ids.empty()) return;
  cluster.is_cancelling = true;
  loop_->offload([ids, environment = cluster.environment] { return slurm::cancel(environment, ids); },
                 [this, name, tokens](const auto& was_reached) {
                   if (!was_reached()) {
                     loop_->after(least_query_gap, [this, name] { clusters_.at(name).is_cancelling = false; });
                     return;
                   }
                   clusters_.at(name).is_cancelling = false;
                   for (const auto& token : tokens) {
                     if (!attempts_.contains(token)) continue;
                     attempts_.at(token).cancel_at.reset();
                     if (!attempts_.at(token).traces.started) finish(token, cancelled());
                   }
                 });
}

void SlurmExecutor::tell(Followed& attempt, QueueEntry job) {
  if (std::exchange(attempt.job, job) == job) return;
  loop_->post([told = attempt.listener.queue_entry, job = std::move(job), started = attempt.traces.started] {
    told(job, started);
  });
}

void SlurmExecutor::conclude(const std::string& token) {
  const auto attempt = std::move(attempts_.extract(token).mapped());
  const auto work = [attempt, environment = clusters_[attempt.cluster].environment, state = state_folder_] {
    const auto last = attempt.end.value_or(slurm::Listed{});
    auto job = attempt.job;
    if (job.nodes.empty()) job.nodes = last.nodes;
    if (!attempt.traces.record) slurm::fence(attempt.handle);
    auto outcome = slurm::conclude(attempt.traces, last, cut_off_outcome({attempt.handle.folder}), state);
    if (attempt.is_stopping && outcome.exit.by == EndedBy::lost)
      outcome.exit = {.by = EndedBy::cancel, .duration = outcome.exit.duration};
    if (outcome.exit.queue_end == QueueEnd::node_failed || outcome.exit.queue_end == QueueEnd::boot_failed)
      job.faulty_nodes = slurm::nodes_down_among(environment, job.nodes);
    return std::pair(job, outcome);
  };
  loop_->offload(work, [listener = attempt.listener, started = attempt.traces.started](const auto& result) {
    Outcome outcome{.kind = Outcome::Kind::unreadable};
    try {
      const auto [job, known] = result();
      listener.queue_entry(job, started);
      outcome = known;
    } catch (const std::exception& error) {
      outcome.problem = error.what();
    }
    listener.done(outcome);
  });
}

void SlurmExecutor::finish(const std::string& token, const Outcome& outcome) {
  loop_->post([done = attempts_.extract(token).mapped().listener.done, outcome] { done(outcome); });
}

}  // namespace trainctl::executors
