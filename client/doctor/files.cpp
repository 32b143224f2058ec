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
#include "os/tool.hpp"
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
void check_private_folder(const std::string& name, const std::string& folder, Findings& findings) {
  const auto problem = [&](const std::string& detail, const std::string& fix) {
    findings.push_back({name, Level::problem, detail, fix});
  };
  const auto existing = nearest_existing(folder);
  const bool is_there = existing == folder;
  const auto word = shell_word(existing);
  struct stat status{};
  const int failed = is_there ? ::lstat(existing.c_str(), &status) : ::stat(existing.c_str(), &status);
  if (failed != 0 || !S_ISDIR(status.st_mode)) {
    problem(strf("{} is {}", existing, S_ISLNK(status.st_mode) ? "a link" : "not a folder"),
            strf("move it away, or {}", move_home));
  } else if (is_there && status.st_uid != ::geteuid()) {
    problem(strf("{} belongs to another user (uid {})", folder, status.st_uid),
            strf("run `sudo chown -R {} {}`, or {}", ::geteuid(), word, move_home));
  } else if (const auto why = why_unwritable(existing); !why.empty()) {
    problem(strf("nothing can be written in {}: {}", existing, why),
            strf("make it writable, as with `chmod u+rwx {}`, or {}", word, move_home));
  } else if (is_there && (status.st_mode & 077) != 0) {
    problem(strf("{} is open to other users (mode {:o})", folder, status.st_mode & 0777),
            strf("run `chmod 700 {}`", word));
  }
}

void check_socket(const os::Paths& paths, Findings& findings) {
  const auto before = findings.size();
  const auto path = paths.socket();
  if (os::parent_of(path) != paths.state) check_private_folder("socket", os::parent_of(path), findings);
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    findings.push_back({"socket", Level::problem, path + " is not a socket", "move it away"});
  }
  if (findings.size() == before) findings.push_back({"socket", Level::ok, path});
}

void check_program(const std::string& name, const std::string& need, const std::string& fix, Findings& findings) {
  const auto path = os::find_tool(name);
  findings.push_back(path.empty() ? Finding{name, Level::problem, strf("{}, and {} is not on PATH", need, name), fix}
                                  : Finding{name, Level::ok, path});
}

void check_table(const std::string& name, const std::string& folder, const std::vector<std::string>& problems,
                 Findings& findings) {
  if (!os::exists(folder)) {
    findings.push_back({name, Level::ok, "the built-in ones"});
  } else if (!os::is_folder(folder) || ::access(folder.c_str(), R_OK | X_OK) != 0) {
    findings.push_back(
        {name, Level::problem, folder + " is not a folder that you can read", "make it one, or move it away"});
  } else if (problems.empty()) {
    findings.push_back({name, Level::ok, "the built-in ones, and those in " + folder});
  }
  for (const auto& problem : problems) {
    findings.push_back({name, Level::problem, problem, "correct or remove that entry; until then it is left out"});
  }
}

}  // namespace

void check_folders(const os::Paths& paths, Findings& findings) {
  const auto before = findings.size();
  check_private_folder("folders", paths.state, findings);
  // Whoever can write settings.yaml can have a `notify` command run as this user.
  if (struct stat status{}; ::stat(paths.config.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                            (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH) {
    findings.push_back({"folders", Level::problem, strf("every user can write in {}", paths.config),
                        strf("run `chmod o-w {}`", shell_word(paths.config))});
  }
  for (const auto& path : {paths.database(), paths.daemon_lock(), paths.jobs()}) {
    if (!os::exists(path) || ::access(path.c_str(), R_OK | W_OK) == 0 || errno == EROFS) continue;
    findings.push_back({"folders", Level::problem, strf("you may not write to {}", path),
                        strf("run `sudo chown -R {0} {1}` and `chmod u+rwX {1}`", ::geteuid(), shell_word(path))});
  }
  if (findings.size() == before) findings.push_back({"folders", Level::ok, "state and logs in " + paths.state});
  check_socket(paths, findings);
}

void check_disk(const os::Paths& paths, Findings& findings) {
  struct statvfs disk{};
  if (::statvfs(nearest_existing(paths.state).c_str(), &disk) != 0) os::throw_errno("measure", paths.state);
  const auto free = static_cast<Bytes>(disk.f_bavail) * static_cast<Bytes>(disk.f_frsize);
  const auto fix = strf("free some space (`trainctl clean` drops the logs of ended jobs), or {}", move_home);
  if (disk.f_files > 0 && disk.f_favail == 0) {
    findings.push_back({"disk", Level::problem, strf("the disk of {} has no inodes left", paths.state), fix});
  } else if (free < ample_space) {
    findings.push_back({"disk", free < least_space ? Level::problem : Level::note,
                        strf("only {} free for the database and the logs", format_size(free)), fix});
  } else {
    findings.push_back({"disk", Level::ok, strf("{} free for the database and the logs", format_size(free))});
  }
}

void check_settings(const os::Paths& paths, Findings& findings) {
  jobfile::SettingsFile settings;
  try {
    settings = jobfile::load_settings(paths.settings());
  } catch (const Error& error) {
    findings.push_back(
        {"settings", Level::problem, error.what(), "correct the file; nothing can be submitted until then"});
    return;
  }
  findings.push_back(
      {"settings", Level::ok,
       os::exists(paths.settings()) ? paths.settings() : strf("the defaults, as there is no {}", paths.settings())});
  if (!settings.defaults.notify.webhook.empty()) {
    check_program("curl", "settings.yaml has a webhook", "install curl", findings);
  }
  if (settings.defaults.notify.desktop && os::find_tool("osascript").empty()) {
    check_program("notify-send", "settings.yaml has desktop notices", "install libnotify-bin or libnotify", findings);
  }
  if (const auto& executor = *settings.defaults.executor; !executor.program.empty())
    check_program(executor.program, strf("settings.yaml has `executor: {}`", executor.name), executor.missing_advice,
                  findings);
}

void check_tables(const os::Paths& paths, Findings& findings) {
  check_table("rules", paths.rules(), diagnose::load_rules(paths.rules()).problems, findings);
  check_table("knobs", paths.knobs(), settings::load_knobs(paths.knobs()).problems, findings);
}

void check_database(const os::Paths& paths, Findings& findings) {
  const auto prefix = base_name(paths.database()) + ".damaged-";
  auto names = os::list_folder(paths.state);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  if (names.empty()) return;
  std::ranges::sort(names);
  findings.push_back({"database", Level::problem,
                      strf("a damaged database was set aside, and its jobs may be missing: {}", join(names, ", ")),
                      strf("submit again what is missing from `trainctl status --all`, then run `rm {}*`",
                           shell_word(paths.state + "/" + prefix))});
}

}  // namespace trainctl::client::checkup
