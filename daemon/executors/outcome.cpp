#include "executors/outcome.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "attempt/folder.hpp"
#include "attempt/log.hpp"
#include "attempt/records.hpp"
#include "base/text.hpp"
#include "os/cgroup.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace trainctl::executors {
namespace {

std::vector<Warning> warnings_of(const attempt::ExitRecord& record) {
  std::vector<Warning> warnings;
  if (record.omitted_output > 0) {
    warnings.push_back({"log_limit", strf("{} from the middle of its output were left out, to keep within log_limit",
                                          format_size(record.omitted_output))});
  }
  if (record.unwritten_output > 0) {
    warnings.push_back({"output_lost", strf("{} of its output could not be written; the disk may have been full",
                                            format_size(record.unwritten_output))});
  }
  if (!record.unmatched_traits.empty()) {
    warnings.push_back({"limits", strf("it ran under the daemon's stricter {}; run `trainctl daemon stop`, and submit "
                                       "again from this shell",
                                       join(record.unmatched_traits, ", "))});
  }
  return warnings;
}

/// Returns once every process of the job that this user can signal is dead.
void kill_survivors(const attempt::Folder& folder, const std::string& token) {
  attempt::StartRecord start{.marks = {.tag = attempt::process_tag(token)}};
  try {
    start = attempt::StartRecord::parse(os::try_read_file(folder.start_record()).value_or(""));
  } catch (const std::runtime_error&) {
    start.cgroup.clear();  // The tag alone finds every process that has kept its environment.
  }
  const os::Cgroup cgroup(start.cgroup);
  // One that is exiting has lost its marks, but may still hold its GPU.
  std::map<pid_t, std::int64_t> dying;
  for (bool any = true; any;) {
    auto survivors = os::marked_processes(start.marks);
    if (!start.cgroup.empty()) std::ranges::copy(cgroup.members(), std::back_inserter(survivors));
    any = false;
    for (const pid_t pid : survivors) {
      const auto process = os::find_process(pid);
      const bool was_reached = ::kill(pid, SIGKILL) == 0 || errno == ESRCH;
      if (process && was_reached) dying[pid] = process->start;
      any = any || was_reached;
    }
    std::erase_if(dying, [](const auto& entry) {
      const auto process = os::find_process(entry.first);
      return !process || process->start != entry.second;
    });
    any = any || !dying.empty();
    if (any) std::this_thread::sleep_for(Millis(10));
  }
  if (!start.cgroup.empty()) cgroup.remove();
}

/// How long the attempt is known to have run, by its last sample.
Millis sampled_duration(const attempt::Folder& folder) {
  const auto samples = os::try_read_file(folder.samples()).value_or("");
  const auto lines = os::pieces(samples, "\n");
  return Millis(lines.empty() ? 0 : os::to_number(lines.back()).value_or(0));
}

/// The shims of release 0.1 showed a record before they synced it, and a power cut in between left it blank.
bool was_lost_with_the_power(const Handle& handle) {
  if (handle.boot == os::boot_id()) return false;
  const auto text = os::try_read_file(attempt::Folder{handle.folder}.exit_record());
  return text && text->find_first_not_of(std::string_view("\n\0", 2)) == std::string::npos;
}

}  // namespace

Silence silence_in(const attempt::Folder& folder) {
  const auto level = os::try_read_file(folder.silence()).value_or("");
  if (level == attempt::silence::idle) return Silence::idle;
  return level == attempt::silence::busy ? Silence::busy : Silence::none;
}

Outcome recorded_outcome(const attempt::Folder& folder) {
  try {
    const auto text = os::read_all(os::open_file(folder.exit_record(), O_RDONLY).get());
    const auto record = attempt::ExitRecord::parse(text);
    const auto by = named<EndedBy>(record.ended_by);
    if (!by) throw std::runtime_error("it gives an unknown reason for the end");
    return {.exit = {.code = record.code,
                     .signal = record.signal,
                     .by = *by,
                     .start_error = record.start_error,
                     .oom_kills = record.oom_kills,
                     .peak_memory = record.peak_memory,
                     .duration = Millis(record.duration_ms),
                     .silence = Millis(record.silence_ms),
                     .idle = record.idle},
            .ended = Time(Millis(record.ended_ms)),
            .warnings = warnings_of(record)};
  } catch (const std::runtime_error& error) {
    return {.kind = Outcome::Kind::unreadable,
            .problem = strf("the exit record {} cannot be read: {}", folder.exit_record(), error.what()),
            .met_shortage = os::is_shortage(error)};
  }
}

Outcome cut_off_outcome(const attempt::Folder& folder) {
  return {.exit = {.by = EndedBy::lost, .duration = sampled_duration(folder)}, .ended = current_time()};
}

Outcome read_outcome(const Handle& handle) {
  const attempt::Folder folder{handle.folder};
  if (os::may_exist(folder.exit_record()) && !was_lost_with_the_power(handle)) return recorded_outcome(folder);
  ::unlink(folder.launch().c_str());
  // After a reboot no process is left, but a start record that was never synced may be missing.
  if (handle.boot == os::boot_id()) {
    if (!os::may_exist(folder.start_record())) return {.kind = Outcome::Kind::never_started};
    kill_survivors(folder, handle.token);
  }
  attempt::finish_log(folder.log());
  return cut_off_outcome(folder);
}

}  // namespace trainctl::executors
