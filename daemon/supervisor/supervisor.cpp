#include "supervisor/supervisor.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <nlohmann/json.hpp>

#include "config/job_file.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/system.hpp"
#include "runtime/log.hpp"
#include "supervisor/examination.hpp"
#include "workspace/checkpoints.hpp"

namespace trainctl::supervisor {
namespace {

using execution::Outcome;
using runtime::now;

constexpr Millis pause_after_trouble(1000);
/// One job's stuck disk or unkillable process must not keep a new daemon from its clients.
constexpr Millis longest_catching_up(2000);

/// A shortage on the machine, which is no fault of the job's and may pass.
bool may_pass(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error)) return ours->fault() == Fault::store;
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  const int code = system == nullptr ? 0 : system->code().value();
  return code == ENOSPC || code == EDQUOT || code == EROFS || code == EMFILE || code == ENFILE || code == ENOMEM;
}

Outcome could_not_start(const std::string& problem) {
  return {.exit = {.by = EndedBy::start_error, .start_error = problem}, .ended = now()};
}

}  // namespace

Supervisor::Supervisor(runtime::Loop& loop, store::Store& store, execution::Executor& executor, platform::Paths paths)
    : loop_(&loop),
      store_(&store),
      executor_(&executor),
      paths_(std::move(paths)),
      settings_(paths_.settings()),
      jobs_(store) {}

void Supervisor::resume(std::function<void()> ready) {
  std::vector<JobId> midway;
  for (const auto& [id, entry] : jobs_.unfinished()) {
    const auto& attempts = entry.job.attempts;
    if (!attempts.empty() && !attempts.back().diagnosis && !entry.spec.command.words.empty()) midway.push_back(id);
  }
  behind_.insert(midway.begin(), midway.end());
  for (const JobId id : midway) {
    step(id, [this, id] { entry(id).job.attempts.back().exit ? examine_soon(id) : adopt(id); });
  }
  schedule_soon();
  if (behind_.empty()) {
    ready();
    return;
  }
  ready_ = std::move(ready);
  loop_->after(longest_catching_up, [this] {
    while (!behind_.empty()) caught_up_with(*behind_.begin());
  });
}

void Supervisor::caught_up_with(JobId id) {
  if (behind_.erase(id) > 0 && behind_.empty() && ready_) loop_->post(std::move(ready_));
}

JobId Supervisor::submit(const Json& document, const Submitter& submitter, const Origin& origin) {
  if (const auto known = store_->job_with_key(origin.key)) return *known;
  const auto spec = config::spec_from_json(document, settings_.current().defaults);
  return add(new_job(spec, now()), spec, submitter, origin);
}

JobId Supervisor::retry(JobId old, const std::optional<Json>& document, bool restart, const Origin& origin) {
  if (const auto known = store_->job_with_key(origin.key)) return *known;
  const auto spec = config::spec_from_json(document ? *document : decode(store_->spec_of(old)), {});
  const auto before = jobs_.get(old);
  auto submitter = store_->submitter_of(old);
  if (spec.workdir != before.workdir) submitter.environment["PWD"] = spec.workdir;
  Job job = new_job(spec, now());
  job.retry_of = old;
  if (!restart) job.inherited = writes_of(before);
  return add(std::move(job), spec, submitter, origin);
}

JobId Supervisor::add(Job job, const Spec& spec, const Submitter& submitter, const Origin& origin) {
  job.code = origin.code;
  const JobId id = jobs_.add(std::move(job), spec, submitter, origin.key);
  log::info(strf("job {}: queued", id));
  schedule_soon();
  return id;
}

void Supervisor::cancel(JobId id, Urgency urgency) {
  if (!jobs_.unfinished().contains(id)) return;
  jobs_.change(id, [&](Job& job) { request_cancel(job, urgency, now()); });
  log::info(strf("job {}: cancellation requested", id));
  if (preparing_.erase(id) > 0) {
    step(id, [this, id] { prepare(id); });  // Its folder may be on a stuck mount, so that is not waited for.
  } else if (jobs_.unfinished().contains(id)) {
    executor_->stop(handle(id), urgency);
  }
}

void Supervisor::clean(const std::vector<JobId>& ids, const std::function<void(const std::function<void()>&)>& done) {
  // The files go first: that frees a full disk, and a crash in between leaves a job that can be cleaned again.
  loop_->offload(
      [ids, paths = paths_] {
        for (const JobId id : ids) std::filesystem::remove_all(folder_of(paths, id));
        return ids;
      },
      [this, done](const auto& removed) { done([&] { store_->remove(removed()); }); });
}

std::vector<Job> Supervisor::view(const std::vector<JobId>& ids) {
  std::vector<Job> result;
  std::optional<scheduling::Plan> queue;
  std::int64_t max_parallel = 0;
  for (const JobId id : ids) {
    Job& job = result.emplace_back(jobs_.get(id));
    for (auto& attempt : job.attempts) attempt.log = log_of(paths_, id, attempt);
    if (job.state != State::queued) continue;
    if (!queue) {
      max_parallel = settings_.current().max_parallel;
      queue = plan(max_parallel);
      // Nothing watches settings.yaml, so this may be the first to notice that it has made room.
      if (!queue->start.empty()) schedule_soon();
    }
    if (const auto wait = queue->waiting.find(id); wait != queue->waiting.end()) {
      job.reason = scheduling::describe(wait->second, max_parallel);
    }
  }
  return result;
}

void Supervisor::step(JobId id, const std::function<void()>& action) {
  if (!jobs_.unfinished().contains(id)) return;
  try {
    action();
  } catch (const std::exception& error) {
    on_trouble(id, error, action);
  }
}

void Supervisor::on_trouble(JobId id, const std::exception& error, const std::function<void()>& again) {
  const std::string problem = error.what();
  log::error(strf("job {}: {}", id, problem));
  if (may_pass(error)) {
    loop_->after(pause_after_trouble, [this, id, again] { step(id, again); });
    return;
  }
  step(id, [this, id, problem] {
    if (entry(id).job.state == State::running) executor_->stop(handle(id), Urgency::now);
    jobs_.change(id, [&](Job& job) { abandon(job, problem, now()); });
    schedule_soon();
  });
}

scheduling::Plan Supervisor::plan(std::int64_t max_parallel) const {
  std::vector<scheduling::Entry> entries;
  for (const auto& [id, entry] : jobs_.unfinished()) {
    const auto& [job, spec] = entry;
    if (job.state == State::held) continue;
    const bool fallback = job.next.under(Remedy::cpu_mode) && spec.retry.cpu_fallback == CpuFallback::automatic;
    entries.push_back({id, job.state == State::running, fallback, job.not_before});
  }
  return scheduling::plan(entries, max_parallel, now());
}

void Supervisor::schedule_soon() {
  if (std::exchange(pass_is_posted_, true)) return;
  loop_->post([this] {
    pass_is_posted_ = false;
    schedule();
  });
}

void Supervisor::schedule() {
  const auto queue = plan(settings_.current().max_parallel);
  if (queue.wake) wake_at(*queue.wake);
  for (const JobId id : queue.start) {
    try {
      jobs_.change(id, [&](Job& job) { begin_attempt(job, new_token(), platform::boot_id(), now()); });
    } catch (const Error& error) {
      log::error(strf("job {}: {}", id, error.what()));
      wake_at(now() + pause_after_trouble);
      return;
    }
    step(id, [this, id] { prepare(id); });
  }
}

void Supervisor::wake_at(Time time) {
  if (alarm_ && *alarm_ <= time) return;
  alarm_ = time;
  loop_->after(time - now(), [this, time] {
    if (alarm_ == time) alarm_.reset();
    schedule();
  });
}

execution::Handle Supervisor::handle(JobId id) const { return handle_of(paths_, id, entry(id).job.attempts.back()); }

void Supervisor::adopt(JobId id) {
  log::info(strf("job {}: adopting attempt {}", id, entry(id).job.attempts.size()));
  const auto done = [this, id](const Outcome& outcome) {
    step(id,
         [this, id, outcome] { outcome.kind == Outcome::Kind::never_started ? prepare(id) : on_outcome(id, outcome); });
  };
  const bool is_over = executor_->adopt(handle(id), {done, [this, id](auto silence) { on_silence(id, silence); }});
  if (!is_over) caught_up_with(id);
  // The last daemon may have died between storing a cancellation and passing it on.
  if (const auto urgency = entry(id).job.cancel) executor_->stop(handle(id), *urgency);
}

void Supervisor::prepare(JobId id) {
  caught_up_with(id);
  const auto& current = entry(id);
  if (current.job.cancel) {
    on_outcome(id, {.exit = {.by = EndedBy::cancel}, .ended = now()});
    return;
  }
  loop_->offload(
      [current, paths = paths_, settings = settings_.current(), submitter = store_->submitter_of(id)] {
        return prepare_attempt(paths, settings, current.job, current.spec, submitter);
      },
      [this, id](const auto& result) {
        if (preparing_.erase(id) == 0) return;
        try {
          step(id, [this, id, preparation = result()] { launch(id, preparation); });
        } catch (const std::exception& error) {
          on_trouble(id, error, [this, id] { prepare(id); });
        }
      });
  preparing_.insert(id);
}

void Supervisor::launch(JobId id, const Preparation& preparation) {
  if (entry(id).job.cancel) {
    on_outcome(id, {.exit = {.by = EndedBy::cancel}, .ended = now()});
    return;
  }
  if (is_news(entry(id).job, preparation.setup)) jobs_.change(id, [&](Job& job) { set_up(job, preparation.setup); });
  share_checkpoints_of(id);
  const auto done = [this, id](const Outcome& outcome) {
    const auto ended = outcome.kind == Outcome::Kind::never_started ? could_not_start(outcome.problem) : outcome;
    step(id, [this, id, ended] { on_outcome(id, ended); });
  };
  executor_->start(handle(id), preparation.launch, {done, [this, id](auto silence) { on_silence(id, silence); }});
  log::info(strf("job {}: started attempt {}", id, entry(id).job.attempts.size()));
}

void Supervisor::share_checkpoints_of(JobId id) {
  const auto ours = entry(id).job.attempts.back().writes.globs;
  if (ours.empty()) return;
  for (const auto& [other, rival] : jobs_.unfinished()) {
    if (other == id || rival.job.state != State::running || rival.job.attempts.back().exit) continue;
    const auto theirs = rival.job.attempts.back().writes.globs;
    const bool overlap = std::ranges::any_of(ours, [&](const std::string& one) {
      return std::ranges::any_of(theirs, [&](const std::string& glob) { return workspace::may_overlap(one, glob); });
    });
    if (!overlap) continue;
    jobs_.change(id, [&](Job& job) { share_checkpoints(job, theirs); });
    jobs_.change(other, [&](Job& job) { share_checkpoints(job, ours); });
  }
}

void Supervisor::on_silence(JobId id, execution::Silence silence) {
  step(id, [this, id, silence] {
    const auto& [job, spec] = entry(id);
    if (job.attempts.back().exit) return;
    if (silence == execution::Silence::idle && !spec.retry.stall_timeout) {
      loop_->offload(
          [paths = paths_, log = log_of(paths_, id, job.attempts.back())] { return ends_in_fatal_error(paths, log); },
          [this, handle = handle(id)](const auto& is_fatal) {
            if (is_fatal()) executor_->end_if_idle(handle);
          });
    }
    const bool is_silent = silence != execution::Silence::none;
    if (is_silent == (std::ranges::count(job.warnings, "silent", &Warning::code) > 0)) return;
    const auto length = is_silent ? std::optional(settings_.current().silence_limit) : std::nullopt;
    jobs_.change(id, [&](Job& changed) { note_silence(changed, length); });
  });
}

void Supervisor::on_outcome(JobId id, const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::unreadable) {
    log::error(strf("job {}: {}", id, outcome.problem));
    jobs_.change(id, [&](Job& job) {
      hold(job, outcome.problem);
      if (job.cancel) request_cancel(job, *job.cancel, now());
    });
    caught_up_with(id);
    schedule_soon();
    return;
  }
  // The status is stored before the log is read, so nothing in a log can lose it.
  jobs_.change(id, [&](Job& job) { record_exit(job, outcome); });
  step(id, [this, id] { examine_soon(id); });
}

void Supervisor::examine_soon(JobId id) {
  const auto& current = entry(id);
  loop_->offload([current, submitter = store_->submitter_of(id),
                  paths = paths_] { return examine(paths, current.job, current.spec, submitter); },
                 [this, id](const auto& result) {
                   std::optional<Findings> findings;
                   std::string problem;
                   try {
                     findings = result();
                   } catch (const std::exception& error) {
                     problem = error.what();
                   }
                   step(id, [this, id, findings, problem] {
                     if (!findings) throw std::runtime_error("its attempt could not be examined: " + problem);
                     conclude(id, *findings);
                   });
                 });
}

void Supervisor::conclude(JobId id, const Findings& findings) {
  jobs_.change(id, [&](Job& job) { conclude_attempt(job, findings, now()); });
  log::info(strf("job {}: attempt ended with cause {}{}", id, name_of(findings.diagnosis.cause),
                 findings.decision ? strf(", remedy {}", name_of(findings.decision->remedy)) : ""));
  // At once, so that no client sees a job as queued between two attempts that follow directly.
  schedule();
  caught_up_with(id);
  loop_->post(platform::release_free_memory);
}

}  // namespace trainctl::supervisor
