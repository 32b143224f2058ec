#include "executors/local.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "attempt/folder.hpp"
#include "attempt/records.hpp"
#include "base/text.hpp"
#include "executors/outcome.hpp"
#include "os/lock.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"

namespace trainctl::executors {
namespace {

constexpr Millis first_pause(1);
constexpr Millis last_pause(1000);
/// A spare shim is kept only while attempts start at least this often.
constexpr Millis quick_succession(500);

bool shim_is_done(const attempt::Folder& folder) {
  if (os::exists(folder.exit_record()) || !os::may_exist(folder.lock())) return true;
  try {
    return os::is_unlocked(folder.lock());
  } catch (const std::system_error&) {
    return false;  // Not knowing is no proof of an end.
  }
}

void send(const Handle& handle, char request) {
  // With no shim to read it, the FIFO does not open.
  const auto control = os::try_open(attempt::Folder{handle.folder}.control(), O_WRONLY | O_NONBLOCK);
  if (control) os::write_all(control.get(), {&request, 1});
}

}  // namespace

LocalExecutor::LocalExecutor(runtime::Loop& loop, KeptProgram& shim, std::string spare_folder)
    : loop_(&loop), shim_(&shim), spare_folder_(std::move(spare_folder)) {
  loop.on_signals({SIGCHLD}, [](int) { os::reap_children(); });
}

void LocalExecutor::start(const Handle& handle, const Launch& launch, Listener listener) {
  const attempt::Folder folder{handle.folder};
  const auto& program = shim_->path();
  const auto record = record_of(handle, launch).serialize();
  auto shim = spare_ ? std::exchange(spare_, nullptr)->use(folder, record) : std::nullopt;
  if (!shim) shim = start_shim(program, folder, record);
  if (!shim) {
    adopt(handle, std::move(listener));
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - std::exchange(last_start_, now) < quick_succession && launch.more_follow) start_spare(program);

  // Whatever the spawn reported, the attempt's files tell whether the job ran.
  listener.done = [done = std::move(listener.done), program, problem = shim->problem](Outcome outcome) {
    if (outcome.kind == Outcome::Kind::never_started) {
      outcome.problem =
          strf("{} {}", program,
               problem.text.empty() ? "ended before it could start the job" : "did not run: " + problem.text);
      outcome.met_shortage = outcome.met_shortage || problem.is_shortage;
    }
    done(outcome);
  };
  watch(handle, std::move(shim->alive), std::move(listener));
}

void LocalExecutor::start_spare(const std::string& program) {
  wants_spare_ = true;
  if (std::exchange(is_starting_spare_, true)) return;
  loop_->offload([program, folder = spare_folder_] { return std::make_unique<SpareShim>(program, folder); },
                 [this](const auto& result) {
                   is_starting_spare_ = false;
                   try {
                     spare_ = result();
                   } catch (const std::system_error&) {
                     return;  // The next attempt meets the same trouble, and tells of it.
                   }
                   if (!wants_spare_) spare_.reset();
                   if (!std::exchange(is_timing_spare_, true)) time_spare();
                 });
}

void LocalExecutor::rest() {
  wants_spare_ = false;
  spare_.reset();
}

void LocalExecutor::time_spare() {
  loop_->after(quick_succession, [this] {
    if (std::chrono::steady_clock::now() - last_start_ >= quick_succession) spare_.reset();
    is_timing_spare_ = spare_ != nullptr;
    if (spare_) time_spare();
  });
}

bool LocalExecutor::adopt(const Handle& handle, Listener listener) {
  const attempt::Folder folder{handle.folder};
  watch(handle, os::try_open(folder.alive(), O_RDONLY | O_NONBLOCK), listener);
  if (shim_is_done(folder)) return true;
  loop_->post([folder, tell = std::move(listener.silence)] { tell(silence_in(folder)); });
  return false;
}

void LocalExecutor::watch(const Handle& handle, os::Fd alive, Listener listener) {
  const auto reported = std::make_shared<bool>(false);
  const auto met_shortage = std::make_shared<bool>(false);
  const Done once = [reported, met_shortage, done = std::move(listener.done)](Outcome outcome) {
    outcome.met_shortage = *met_shortage;
    if (!std::exchange(*reported, true)) done(outcome);
  };
  const auto begin_looking = [this, handle, once] { look(handle, once, first_pause); };
  if (!alive || !os::fifo_reports_end()) loop_->post(begin_looking);
  if (!alive) return;
  loop_->on_bytes(std::move(alive), [=, tell = std::move(listener.silence)](std::optional<char> byte) {
    if (byte != attempt::silence_news) {
      *met_shortage = byte == attempt::shortage_news;
      begin_looking();
      return false;
    }
    if (!*reported) tell(silence_in({handle.folder}));
    return true;
  });
}

// A dying process closes its files one by one, so the FIFO can end a moment before the lock is free.
void LocalExecutor::look(const Handle& handle, const Done& done, Millis pause) {
  const auto again = [this, handle, done, pause] {
    loop_->after(pause, [this, handle, done, pause] { look(handle, done, std::min(pause * 2, last_pause)); });
  };
  const auto tell = [done, again](const Outcome& outcome) { outcome.met_shortage ? again() : done(outcome); };
  // A record is quicker to read than to hand to a thread. Only a missing one means waiting for processes to die.
  if (handle.boot == os::boot_id() && os::exists(attempt::Folder{handle.folder}.exit_record())) {
    tell(recorded_outcome({handle.folder}));
    return;
  }
  if (!shim_is_done(attempt::Folder{handle.folder})) {
    again();
    return;
  }
  loop_->offload([handle] { return read_outcome(handle); },
                 [tell](const auto& result) {
                   Outcome outcome;
                   try {
                     outcome = result();
                   } catch (const std::exception& error) {
                     outcome = {.kind = Outcome::Kind::unreadable,
                                .problem = error.what(),
                                .met_shortage = os::is_shortage(error)};
                   }
                   tell(outcome);
                 });
}

void LocalExecutor::stop(const Handle& handle, Urgency urgency) {
  send(handle, urgency == Urgency::now ? attempt::kill_request : attempt::stop_request);
}

void LocalExecutor::end_if_idle(const Handle& handle) { send(handle, attempt::stall_request); }

void LocalExecutor::acknowledge(const Handle& handle) { send(handle, attempt::stored_news); }

}  // namespace trainctl::executors
