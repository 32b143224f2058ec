#include <algorithm>
#include <functional>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/doctor/checks.hpp"
#include "client/terminal.hpp"
#include "os/file.hpp"
#include "os/lock.hpp"
#include "os/system.hpp"
#include "os/tool.hpp"
#include "protocol/version.hpp"

namespace trainctl::client {
namespace {

using namespace std::chrono_literals;
using namespace checkup;

constexpr auto answer_patience = 5s;
constexpr auto start_patience = 60s;
constexpr int something_is_broken = 1;

bool is_problem(const Finding& finding) { return finding.level == Level::problem; }

Finding judge_daemon(const Json& status) {
  const auto version = status.value("version", "");
  const auto running = strf("trainctld {} is running, with pid {}", version, status.value("pid", 0));
  if (version == protocol::product_version() && status.value("protocol", 1) == protocol::version) {
    return {"daemon", Level::ok, running};
  }
  return {"daemon", Level::problem,
          strf("{} and protocol {}, but this is trainctl {} with protocol {}", running, status.value("protocol", 1),
               protocol::product_version(), protocol::version),
          "run `trainctl daemon stop`, which leaves jobs running, and then the newer trainctl"};
}

/// Only a start shows whether it can start. Another process asks, since that can be given up on at any step.
void check_daemon(const os::Paths& paths, bool may_start, Findings& findings) {
  const auto holder = os::process_lock_holder(paths.daemon_lock());
  if (!holder && !may_start) {
    findings.push_back({"daemon", Level::note, "not running, and not tried", "cure the problems above first"});
    return;
  }
  const auto asked =
      os::run_tool({os::executable_path(), "daemon", "start", "--json"}, holder ? answer_patience : start_patience);
  const auto answer = Json::parse(asked.output, nullptr, false);
  if (asked.succeeded && answer.is_object()) {
    findings.push_back(judge_daemon(answer));
  } else if (const auto stuck = os::process_lock_holder(paths.daemon_lock()); asked.timed_out && stuck > 0) {
    const pid_t pid = stuck.value_or(0);
    findings.push_back({"daemon", Level::problem, strf("the daemon (pid {}) does not answer", pid),
                        strf("run `kill -9 {}`, which leaves jobs running; the next command starts another", pid)});
  } else {
    const auto why = answer.is_object() ? answer.value("/error/message"_json_pointer, asked.output) : asked.output;
    findings.push_back({"daemon", Level::problem, why,
                        strf("cure that, then run `trainctl daemon start`; its log is {}", paths.daemon_log())});
  }
}

Findings examine(const os::Paths& paths) {
  Findings findings;
  const auto check = [&](const char* name, const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& error) {
      findings.push_back({name, Level::problem, error.what(), "cure that, and run `trainctl doctor` again"});
    }
  };
  check("folders", [&] { check_folders(paths, findings); });
  check("disk", [&] { check_disk(paths, findings); });
  check("daemon", [&] { check_daemon(paths, std::ranges::none_of(findings, is_problem), findings); });
  check("database", [&] { check_database(paths, findings); });
  check("settings", [&] { check_settings(paths, findings); });
  check("rules", [&] { check_tables(paths, findings); });
  check("shm", [&] { check_shared_memory(findings); });
  check("gpu", [&] { check_gpus(findings); });
  check("cgroups", [&] { check_cgroups(paths, findings); });
  check("service", [&] { check_service(paths, findings); });
  check("papermill", [&] { check_papermill(findings); });
  return findings;
}

}  // namespace

int doctor(const Options& options) {
  const auto findings = examine(os::Paths::locate());
  const auto problems = std::ranges::count_if(findings, is_problem);
  if (options.json) {
    Json checks = Json::array();
    for (const auto& [name, level, detail, fix] : findings) {
      checks.push_back(
          {{"name", name}, {"status", name_of(level)}, {"detail", detail}, {"fix", fix.empty() ? Json() : Json(fix)}});
    }
    print_json({{"ok", problems == 0}, {"checks", checks}});
  } else {
    for (const auto& [name, level, detail, fix] : findings) {
      print_line(
          printable(strf("{:<8} {:<11} {}", level == Level::problem ? "PROBLEM" : name_of(level), name, detail)));
      if (!fix.empty()) print_line(printable(strf("{:<20} fix: {}", "", fix)));
    }
    print_line(problems == 0 ? "\nnothing is broken" : strf("\n{} found", count_of(problems, "problem")));
  }
  return problems == 0 ? exit_status::done : something_is_broken;
}

}  // namespace trainctl::client
