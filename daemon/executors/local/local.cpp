#include "executors/local/local.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "attempt/folder.hpp"
#include "attempt/records.hpp"
#include "base/text.hpp"
#include "executors/outcome.hpp"
#include "os/lock.hpp"
#include "os/spawn.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"

namespace trainctl::executors {
namespace {

constexpr Millis first_pause(1);
constexpr Millis last_pause(1000);

bool shim_is_done(const attempt::Folder& folder) {
  if (os::exists(folder.exit_record()) || !os::may_exist(folder.lock())) return true;
  try {
    return os::is_unlocked(folder.lock());
  } catch (const std::system_error&) {
    return false;  // Not knowing is no proof of an end.
  }
}

os::Fd open_new_fifo(const std::string& path, int flags) {
  if (::mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) os::throw_errno("create", path);
  return os::open_file(path, flags | O_NONBLOCK);
}

void send(const Handle& handle, char request) {
  // With no shim to read it, the FIFO does not open.
  const auto control = os::try_open(attempt::Folder{handle.folder}.control(), O_WRONLY | O_NONBLOCK);
  if (control) os::write_all(control.get(), {&request, 1});
}

}  // namespace

LocalExecutor::LocalExecutor(runtime::EventLoop& loop, KeptProgram& shim) : loop_(&loop), shim_(&shim) {
  loop.on_signals({SIGCHLD}, [](int) { os::reap_children(); });
}

void LocalExecutor::start(const Handle& handle, const Launch& launch, Listener listener) {
  const attempt::Folder folder{handle.folder};
  const auto& program = shim_->path();
  os::make_folders(folder.path);
  // Taken before the fork, so there is no moment at which a shim exists and a later daemon could think otherwise.
  auto lock = os::try_inheritable_lock(folder.lock());
  if (!lock || os::exists(folder.start_record())) {
    lock.reset();
    adopt(handle, std::move(listener));
    return;
  }
  auto alive = open_new_fifo(folder.alive(), O_RDONLY);
  const auto alive_for_shim = os::open_file(folder.alive(), O_WRONLY | O_NONBLOCK);
  const auto control = open_new_fifo(folder.control(), O_RDWR);
  os::open_file(folder.log(), O_WRONLY | O_CREAT);
  os::replace_file(folder.launch(), launch.record.serialize());
  Outcome failure{.kind = Outcome::Kind::never_started, .problem = program + " ended before it could start the job"};
  try {
    os::spawn({.program = program,
               .arguments = {folder.path},
               .environment = {os::supervisor_tag},
               .fds = {-1, -1, -1, lock.get(), alive_for_shim.get(), control.get()},
               .awaits_exec = true});
  } catch (const std::system_error& error) {
    failure.problem = strf("{} did not run: {}", program, error.code().message());
    failure.met_shortage = os::is_shortage(error);
  }
  // Whatever the spawn reported, the attempt's files tell whether the job ran.
  listener.done = [done = std::move(listener.done), failure](Outcome outcome) {
    if (outcome.kind == Outcome::Kind::never_started) {
      outcome.problem = failure.problem;
      outcome.met_shortage = outcome.met_shortage || failure.met_shortage;
    }
    done(outcome);
  };
  watch(handle, std::move(alive), std::move(listener));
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

std::string LocalExecutor::default_device(const Spec& /*spec*/) const { return os::default_device(); }

}  // namespace trainctl::executors
