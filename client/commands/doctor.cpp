#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/doctor/checks.hpp"
#include "client/terminal.hpp"
#include "os/lock.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"
#include "protocol/version.hpp"

namespace trainctl::client {
namespace {

using namespace std::chrono_literals;
using namespace checkup;

constexpr auto answer_patience = 5s;
constexpr auto start_patience = 60s;
constexpr int something_is_broken = 1;

bool is_problem(const Finding& finding) { return finding.level == Level::problem; }

void check_version(Checkup& checkup, const Json& status) {
  const auto version = status.value("version", "");
  const auto running = strf("trainctld {} is running, with pid {}", version, status.value("pid", 0));
  if (version == protocol::product_version() && status.value("protocol", 1) == protocol::version) {
    checkup.ok(running);
  } else {
    checkup.problem(strf("{} and protocol {}, but this is trainctl {} with protocol {}", running,
                         status.value("protocol", 1), protocol::product_version(), protocol::version),
                    "run `trainctl daemon stop`, which leaves jobs running, and then the newer trainctl");
  }
}

/// Only starting the daemon shows that it can start. A child process tries, since a stuck child can be killed.
void check_daemon(Checkup& checkup) {
  const auto lock = checkup.paths.daemon_lock();
  const auto holder = os::process_lock_holder(lock);
  if (!holder && std::ranges::any_of(checkup.findings, is_problem)) {
    checkup.note("not running, and not tried", "cure the problems above first");
    return;
  }
  const auto asked =
      os::run_tool({os::executable_path(), "daemon", "start", "--json"}, holder ? answer_patience : start_patience);
  const auto answer = Json::parse(asked.output, nullptr, false);
  if (asked.succeeded && answer.is_object()) {
    check_version(checkup, answer);
  } else if (const pid_t pid = os::process_lock_holder(lock).value_or(0); asked.timed_out && pid > 0) {
    checkup.problem(strf("the daemon (pid {}) does not answer", pid),
                    strf("run `kill -9 {}`, which leaves jobs running; the next command starts another", pid));
  } else {
    checkup.problem(answer.is_object() ? answer.value("/error/message"_json_pointer, asked.output) : asked.output,
                    strf("cure that, then run `trainctl daemon start`; its log is {}", checkup.paths.daemon_log()));
  }
}

constexpr std::pair<const char*, void (*)(Checkup&)> all_checks[] = {
    {"folders", check_folders},   {"disk", check_disk},          {"daemon", check_daemon},
    {"database", check_database}, {"settings", check_settings},  {"rules", check_tables},
    {"shm", check_shared_memory}, {"gpu", check_gpus},           {"cgroups", check_cgroups},
    {"service", check_service},   {"papermill", check_papermill}};

}  // namespace

int doctor(const Options& options) {
  Checkup checkup{os::Paths::locate()};
  for (const auto& [name, check] : all_checks) {
    try {
      checkup.subject = name;
      check(checkup);
    } catch (const std::exception& error) {
      checkup.findings.push_back({name, Level::problem, error.what(), "cure that, and run `trainctl doctor` again"});
    }
  }
  Json checks = Json::array();
  std::string text;
  for (const auto& [name, level, detail, fix] : checkup.findings) {
    checks.push_back(
        {{"name", name}, {"status", name_of(level)}, {"detail", detail}, {"fix", fix.empty() ? Json() : Json(fix)}});
    text += strf("{:<8} {:<11} {}\n", level == Level::problem ? "PROBLEM" : name_of(level), name, printable(detail));
    if (!fix.empty()) text += strf("{:<20} fix: {}\n", "", printable(fix));
  }
  const auto problems = std::ranges::count_if(checkup.findings, is_problem);
  text += problems == 0 ? "\nnothing is broken\n" : strf("\n{} found\n", count_of(problems, "problem"));
  print_result(options.json, {{"ok", problems == 0}, {"checks", checks}}, text);
  return problems == 0 ? exit_status::done : something_is_broken;
}

}  // namespace trainctl::client
