#include "supervisor/notices.hpp"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "attempt/folder.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "jobfile/job_file.hpp"
#include "notify/delivery.hpp"
#include "notify/message.hpp"
#include "runtime/log.hpp"
#include "supervisor/launching.hpp"

namespace trainctl::supervisor {
namespace {

constexpr std::size_t most_for_a_receiver = 8;
/// Beyond this, only a receiver that is being sent nothing gets a turn, so that a few stuck ones cannot take all.
constexpr std::size_t most_shared = 16;
constexpr std::size_t most_at_once = 48;
constexpr Millis pause_after_store_error(2000);

notify::Notice notice_from(const store::DueNotice& due, store::NoticeContent content, const os::Paths& paths) {
  const auto channel = named<notify::Channel>(due.channel);
  const auto event = named<Event>(content.event);
  if (!channel || !event) throw std::runtime_error("its record cannot be read");
  for (auto& attempt : content.job.attempts) attempt.log = log_of(paths, due.job, attempt);
  // With it, the notifier would be killed as a process of the job that submitted this one.
  content.submitter.environment.erase(std::string(attempt::token_variable));
  return {*channel, *event, std::move(content.job), jobfile::spec_from_json(decode(content.spec), {}),
          std::move(content.submitter)};
}

std::string warning_start(const store::DueNotice& due) { return strf("its {} notice", due.channel); }

}  // namespace

Notices::Notices(runtime::Loop& loop, store::Store& store, Jobs& jobs, const os::Paths& paths)
    : loop_(&loop), store_(&store), jobs_(&jobs), paths_(paths) {
  jobs.record_with([this](const Jobs::Entry& before, const Job& after) { record(before, after); });
  look_soon();
}

void Notices::record(const Jobs::Entry& before, const Job& after) {
  const auto& policy = before.spec.notify;
  if (!policy.has_channel()) return;
  for (const Event event : notify::events_between(before.job, after)) {
    if (std::ranges::count(policy.when, event) == 0) continue;
    for (const auto channel : notify::channels_of(policy)) {
      store_->add_notice({0, after.id, std::string(name_of(channel)), notify::receiver_of(channel, before.spec)},
                         name_of(event), after);
    }
    look_soon();
  }
}

// The store is asked afterwards, since the transaction may yet be undone.
void Notices::look_soon() {
  if (!std::exchange(will_look_, true)) loop_->post([this] { look(); });
}

void Notices::look() {
  try {
    for (auto& due : store_->notices_after(last_seen_)) {
      last_seen_ = due.id;
      lanes_[due.receiver].waiting.push_back(std::move(due));
    }
  } catch (const Error& error) {
    log::error(error.what());
    loop_->after(pause_after_store_error, [this] { look(); });
    return;
  }
  will_look_ = false;
  send_more();
}

void Notices::send_more() {
  const auto next_in = [](Lane& lane) {
    return std::ranges::find_if(lane.waiting, [&](const auto& due) { return !lane.sending.contains(due.job); });
  };
  while (sending_ < most_at_once) {
    const std::size_t room = sending_ < most_shared ? most_for_a_receiver : 1;
    Lane* chosen = nullptr;
    for (auto& [receiver, lane] : lanes_) {
      const bool is_ready = lane.sending.size() < room && next_in(lane) != lane.waiting.end();
      if (is_ready && (chosen == nullptr || lane.last_turn < chosen->last_turn)) chosen = &lane;
    }
    if (chosen == nullptr) return;
    const auto next = next_in(*chosen);
    const auto due = std::move(*next);
    chosen->waiting.erase(next);
    chosen->sending.insert(due.job);
    chosen->last_turn = ++turns_;
    ++sending_;
    send(due);
  }
}

void Notices::send(const store::DueNotice& due) {
  const auto done = [this, due](const std::string& event, const std::optional<std::string>& problem) {
    std::optional<std::string> warning;
    if (problem) warning = strf("{}{} failed: {}", warning_start(due), event, *problem);
    log::info(strf("job {}: {}", due.job, warning.value_or(strf("{}{} was sent", warning_start(due), event))));
    loop_->post([this, due, warning] { finish(due, warning); });
  };
  try {
    auto content = store_->content_of_notice(due.id);
    const auto event = strf(" of `{}`", content.event);
    loop_->offload(
        [due, content = std::move(content), paths = paths_]() -> std::optional<std::string> {
          try {
            return notify::deliver(notice_from(due, content, paths));
          } catch (const std::exception&) {
            return "its record cannot be read";  // The error could quote the URL.
          }
        },
        [done, event](const auto& problem) { done(event, problem()); });
  } catch (const store::Damage& error) {
    done("", error.what());
  } catch (const std::exception&) {
    done("", "its record cannot be read");
  }
}

void Notices::finish(const store::DueNotice& due, const std::optional<std::string>& warning) {
  try {
    if (warning) {
      jobs_->amend(due.job, [&](Job& job) {
        std::erase_if(job.warnings, [&](const Warning& earlier) {
          return earlier.code == "notify_failed" && earlier.text.starts_with(warning_start(due));
        });
        job.warnings.push_back({"notify_failed", *warning});
      });
    }
    store_->remove_notice(due.id);
  } catch (const store::Damage& error) {
    log::error(error.what());  // It stays for the next daemon.
  } catch (const Error& error) {
    log::error(strf("job {}: {}", due.job, error.what()));
    loop_->after(pause_after_store_error, [this, due, warning] { finish(due, warning); });
    return;
  }
  auto& lane = lanes_.at(due.receiver);
  lane.sending.erase(due.job);
  --sending_;
  if (lane.sending.empty() && lane.waiting.empty()) lanes_.erase(due.receiver);
  send_more();
}

}  // namespace trainctl::supervisor
