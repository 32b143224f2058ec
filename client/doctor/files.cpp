#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/quoting.hpp"
#include "base/text.hpp"
#include "client/doctor/checks.hpp"
#include "diagnose/rule_table.hpp"
#include "jobfile/settings_file.hpp"
#include "os/file.hpp"
#include "os/subprocess.hpp"
#include "settings/knob_table.hpp"

namespace trainctl::client::checkup {
namespace {

constexpr Bytes least_space = 16 * mib;
constexpr Bytes ample_space = 2 * gib;
constexpr const char* move_home = "set TRAINCTL_HOME to a folder elsewhere";

std::string nearest_existing(std::string path) {
  for (struct stat status{}; ::lstat(path.c_str(), &status) != 0 && path != "/";) path = os::parent_of(path);
  return path;
}

/// Empty if a file can be made in the folder. A full disk is another check's matter.
std::string why_unwritable(const std::string& folder) {
  const auto path = strf("{}/.trainctl-doctor-{}", folder, ::getpid());
  if (os::try_open(path, O_WRONLY | O_CREAT | O_EXCL)) {
    ::unlink(path.c_str());
    return "";
  }
  return errno == ENOSPC || errno == EDQUOT || errno == EEXIST ? "" : std::strerror(errno);
}

/// For a folder that must be this user's alone, and that the daemon makes if it is absent.
void check_private_folder(const std::string& folder, Checkup& checkup) {
  const auto existing = nearest_existing(folder);
  const bool is_there = existing == folder;
  const auto word = shell_word(existing);
  struct stat status{};
  const int failed = is_there ? ::lstat(existing.c_str(), &status) : ::stat(existing.c_str(), &status);
  if (failed != 0 || !S_ISDIR(status.st_mode)) {
    checkup.problem(strf("{} is {}", existing, S_ISLNK(status.st_mode) ? "a link" : "not a folder"),
                    strf("move it away, or {}", move_home));
  } else if (is_there && status.st_uid != ::geteuid()) {
    checkup.problem(strf("{} belongs to another user (uid {})", folder, status.st_uid),
                    strf("run `sudo chown -R {} {}`, or {}", ::geteuid(), word, move_home));
  } else if (const auto why = why_unwritable(existing); !why.empty()) {
    checkup.problem(strf("nothing can be written in {}: {}", existing, why),
                    strf("make it writable, as with `chmod u+rwx {}`, or {}", word, move_home));
  } else if (is_there && (status.st_mode & 077) != 0) {
    checkup.problem(strf("{} is open to other users (mode {:o})", folder, status.st_mode & 0777),
                    strf("run `chmod 700 {}`", word));
  }
}

void check_socket(Checkup& checkup) {
  const auto before = checkup.findings.size();
  checkup.subject = "socket";
  const auto path = checkup.paths.socket();
  if (os::parent_of(path) != checkup.paths.state) check_private_folder(os::parent_of(path), checkup);
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    checkup.problem(path + " is not a socket", "move it away");
  }
  if (checkup.findings.size() == before) checkup.ok(path);
}

void check_program(const std::string& name, const std::string& need, const std::string& fix, Checkup& checkup) {
  const auto path = os::find_tool(name);
  checkup.subject = name;
  path.empty() ? checkup.problem(strf("{}, and {} is not on PATH", need, name), fix) : checkup.ok(path);
}

void check_table(const std::string& folder, const std::vector<std::string>& problems, Checkup& checkup) {
  if (!os::exists(folder)) {
    checkup.ok("the built-in ones");
  } else if (!os::is_folder(folder) || ::access(folder.c_str(), R_OK | X_OK) != 0) {
    checkup.problem(folder + " is not a folder that you can read", "make it one, or move it away");
  } else if (problems.empty()) {
    checkup.ok("the built-in ones, and those in " + folder);
  }
  for (const auto& problem : problems) {
    checkup.problem(problem, "correct or remove that entry; until then it is left out");
  }
}

}  // namespace

void check_folders(Checkup& checkup) {
  const auto before = checkup.findings.size();
  check_private_folder(checkup.paths.state, checkup);
  // Whoever can write settings.yaml can have a `notify` command run as this user.
  if (struct stat status{}; ::stat(checkup.paths.config.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                            (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    checkup.problem(strf("every user can write in {}", checkup.paths.config),
                    strf("run `chmod o-w {}`", shell_word(checkup.paths.config)));
  }
  for (const auto& path : {checkup.paths.database(), checkup.paths.daemon_lock(), checkup.paths.jobs()}) {
    if (!os::exists(path) || ::access(path.c_str(), R_OK | W_OK) == 0 || errno == EROFS) continue;
    checkup.problem(strf("you may not write to {}", path),
                    strf("run `sudo chown -R {0} {1}` and `chmod u+rwX {1}`", ::geteuid(), shell_word(path)));
  }
  if (checkup.findings.size() == before) checkup.ok("state and logs in " + checkup.paths.state);
  check_socket(checkup);
}

void check_disk(Checkup& checkup) {
  struct statvfs disk{};
  if (::statvfs(nearest_existing(checkup.paths.state).c_str(), &disk) != 0)
    os::throw_errno("measure", checkup.paths.state);
  const auto free = static_cast<Bytes>(disk.f_bavail) * static_cast<Bytes>(disk.f_frsize);
  const auto fix = strf("free some space (`trainctl clean` drops the logs of ended jobs), or {}", move_home);
  if (disk.f_files > 0 && disk.f_favail == 0) {
    checkup.problem(strf("the disk of {} has no inodes left", checkup.paths.state), fix);
  } else if (free < ample_space) {
    checkup.add(free < least_space ? Level::problem : Level::note,
                strf("only {} free for the database and the logs", format_size(free)), fix);
  } else {
    checkup.ok(strf("{} free for the database and the logs", format_size(free)));
  }
}

void check_settings(Checkup& checkup) {
  jobfile::SettingsFile settings;
  try {
    settings = jobfile::load_settings(checkup.paths.settings());
  } catch (const Error& error) {
    checkup.problem(error.what(), "correct the file; nothing can be submitted until then");
    return;
  }
  checkup.ok(os::exists(checkup.paths.settings()) ? checkup.paths.settings()
                                                  : strf("the defaults, as there is no {}", checkup.paths.settings()));
  if (!settings.defaults.notify.webhook.empty()) {
    check_program("curl", "settings.yaml has a webhook", "install curl", checkup);
  }
  if (settings.defaults.notify.desktop && os::find_tool("osascript").empty()) {
    check_program("notify-send", "settings.yaml has desktop notices", "install libnotify-bin or libnotify", checkup);
  }
  if (const auto& executor = *settings.defaults.executor; !executor.program.empty())
    check_program(executor.program, strf("settings.yaml has `executor: {}`", executor.name), executor.missing_advice,
                  checkup);
}

void check_tables(Checkup& checkup) {
  check_table(checkup.paths.rules(), diagnose::load_rules(checkup.paths.rules()).problems, checkup);
  checkup.subject = "knobs";
  check_table(checkup.paths.knobs(), settings::load_knobs(checkup.paths.knobs()).problems, checkup);
}

void check_database(Checkup& checkup) {
  const auto prefix = base_name(checkup.paths.database()) + ".damaged-";
  auto names = os::list_folder(checkup.paths.state);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  if (names.empty()) return;
  std::ranges::sort(names);
  checkup.problem(strf("a damaged database was set aside, and its jobs may be missing: {}", join(names, ", ")),
                  strf("submit again what is missing from `trainctl status --all`, then run `rm {}*`",
                       shell_word(checkup.paths.state + "/" + prefix)));
}

}  // namespace trainctl::client::checkup
