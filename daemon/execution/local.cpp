#include "execution/local.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "attempt/folder.hpp"
#include "attempt/records.hpp"
#include "execution/outcome.hpp"
#include "execution/spawn.hpp"
#include "model/text.hpp"
#include "platform/lock.hpp"
#include "platform/run.hpp"
#include "platform/system.hpp"

namespace trainctl::execution {
namespace {

constexpr Millis shortest_pause(1);
constexpr Millis longest_pause(1000);

platform::Fd open_new_fifo(const std::string& path, int flags) {
  if (::mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) platform::throw_errno("create", path);
  return platform::open_file(path, flags | O_NONBLOCK);
}

bool shim_is_done(const attempt::Folder& folder) {
  if (platform::exists(folder.exit_record()) || !platform::exists(folder.lock())) return true;
  try {
    return static_cast<bool>(platform::try_inheritable_lock(folder.lock()));
  } catch (const std::system_error&) {
    return false;  // Not knowing is no proof of an end.
  }
}

void send(const Handle& handle, char request) {
  // With no shim to read it, the FIFO does not open.
  const auto control = platform::try_open(attempt::Folder{handle.folder}.control(), O_WRONLY | O_NONBLOCK);
  if (control) platform::write_all(control.get(), {&request, 1});
}

}  // namespace

LocalExecutor::LocalExecutor(runtime::Loop& loop, KeptProgram& shim) : loop_(&loop), shim_(&shim) {
  loop.on_signals({SIGCHLD}, [](int) { platform::reap_children(); });
}

void LocalExecutor::start(const Handle& handle, const Launch& launch, Listener listener) {
  const attempt::Folder folder{handle.folder};
  platform::make_folders(folder.path);
  // Taken before the fork, so there is no moment at which a shim exists and a later daemon could think otherwise.
  const auto lock = platform::try_inheritable_lock(folder.lock());
  if (!lock) {
    adopt(handle, std::move(listener));
    return;
  }
  auto alive = open_new_fifo(folder.alive(), O_RDONLY);
  const auto alive_for_shim = platform::open_file(folder.alive(), O_WRONLY | O_NONBLOCK);
  const auto control = open_new_fifo(folder.control(), O_RDWR);
  platform::open_file(folder.log(), O_WRONLY | O_CREAT);
  const auto& program = shim_->path();
  platform::replace_file(folder.launch(), record_of(handle, launch).serialize());

  const auto problem =
      spawn_detached(program, {folder.path, "3", "4", "5"}, {lock.get(), alive_for_shim.get(), control.get()});

  // Whatever the spawn reported, the attempt's files tell whether the job ran.
  listener.done = [done = std::move(listener.done), program, problem](Outcome outcome) {
    if (outcome.kind == Outcome::Kind::never_started) {
      outcome.problem =
          strf("{} {}", program, problem.empty() ? "ended before it could start the job" : "did not run: " + problem);
    }
    done(outcome);
  };
  watch(handle, std::move(alive), std::move(listener));
}

bool LocalExecutor::adopt(const Handle& handle, Listener listener) {
  const attempt::Folder folder{handle.folder};
  watch(handle, platform::try_open(folder.alive(), O_RDONLY | O_NONBLOCK), listener);
  if (shim_is_done(folder)) return true;
  loop_->post([folder, tell = std::move(listener.silence)] { tell(silence_in(folder)); });
  return false;
}

void LocalExecutor::watch(const Handle& handle, platform::Fd alive, Listener listener) {
  const auto reported = std::make_shared<bool>(false);
  const auto lacked_room = std::make_shared<bool>(false);
  const Done once = [reported, lacked_room, done = std::move(listener.done)](Outcome outcome) {
    outcome.lacked_room = *lacked_room;
    if (!std::exchange(*reported, true)) done(outcome);
  };
  const auto begin_looking = [this, handle, once] { look(handle, once, shortest_pause); };
  if (!alive || !platform::fifo_reports_end()) loop_->post(begin_looking);
  if (!alive) return;
  loop_->on_bytes(std::move(alive), [=, tell = std::move(listener.silence)](std::optional<char> byte) {
    if (byte != attempt::silence_news) {
      *lacked_room = byte == attempt::no_room_news;
      begin_looking();
      return false;
    }
    if (!*reported) tell(silence_in({handle.folder}));
    return true;
  });
}

// A dying process closes its files one by one, so the FIFO can end a moment before the lock is free.
void LocalExecutor::look(const Handle& handle, const Done& done, Millis pause) {
  // A record is quicker to read than to hand to a thread. Only a missing one means waiting for processes to die.
  if (handle.boot == platform::boot_id() && platform::exists(attempt::Folder{handle.folder}.exit_record())) {
    done(recorded_outcome({handle.folder}));
    return;
  }
  if (!shim_is_done(attempt::Folder{handle.folder})) {
    loop_->after(pause, [this, handle, done, pause] { look(handle, done, std::min(pause * 2, longest_pause)); });
    return;
  }
  loop_->offload([handle] { return read_outcome(handle); },
                 [done](const auto& result) {
                   Outcome outcome;
                   try {
                     outcome = result();
                   } catch (const std::exception& error) {
                     outcome = {.kind = Outcome::Kind::unreadable, .problem = error.what()};
                   }
                   done(outcome);
                 });
}

void LocalExecutor::stop(const Handle& handle, Urgency urgency) {
  send(handle, urgency == Urgency::now ? attempt::kill_request : attempt::stop_request);
}

void LocalExecutor::end_if_idle(const Handle& handle) { send(handle, attempt::stall_request); }

void LocalExecutor::acknowledge(const Handle& handle) { send(handle, attempt::stored_news); }

}  // namespace trainctl::execution
