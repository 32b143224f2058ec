#include "client/service/definition.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/quoting.hpp"
#include "base/text.hpp"
#include "client/daemon_start.hpp"
#include "os/session.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"

namespace trainctl::client::service {
namespace {

constexpr const char* unit_pattern = R"(# {}.
# Installing again replaces this file; `systemctl --user edit trainctl` keeps changes of your own.
[Unit]
Description=trainctl, the supervisor of training jobs
StartLimitIntervalSec=60
StartLimitBurst=20

[Service]
Type=notify
ExecStart={}
{}Restart=on-failure
RestartSec=1
# Jobs outlive the daemon, and the daemon outlives a job that the kernel kills for memory.
KillMode=process
OOMPolicy=continue
Delegate=yes
TasksMax=infinity

[Install]
WantedBy=default.target
)";

// An agent that exits with 0 stays down, as it should after `trainctl daemon stop`.
constexpr const char* agent_pattern = R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {}. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{}</string>
  <key>ProgramArguments</key>
  <array><string>{}</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key>
  <dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>2</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
)";

bool is_plain_text(std::string_view text) {
  return is_utf8(text) && std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
}

void require_plain_text(const std::string& what, const std::string& text) {
  if (is_plain_text(text)) return;
  throw Error(Fault::usage, strf("{} ({}) has a control character or is not UTF-8, which a service's file cannot hold; "
                                 "use another",
                                 what, text));
}

/// The path on PATH if that leads to the same file: a package manager's link outlives the version that it leads to.
std::string daemon_program() {
  const auto beside = os::parent_of(os::executable_path()) + "/trainctld";
  const auto found = os::find_tool("trainctld");
  auto program = found.starts_with('/') && os::resolve_path(found) == beside ? found : beside;
  require_plain_text("the daemon's path", program);
  return program;
}

std::vector<std::pair<std::string, std::string>> service_environment(const os::Paths& paths) {
  std::vector<std::pair<std::string, std::string>> environment{{os::service_variable, "1"}};
  for (const auto& entry : daemon_environment(paths)) {
    const auto name = entry.substr(0, entry.find('='));
    const auto value = entry.substr(name.size() + 1);
    // NVIDIA_API_KEY looks like a variable of the driver, but must not be written to a file.
    if (mentions_any(name, {"key", "token", "secret", "passw", "credential", "auth", "allocation"})) continue;
    if (contains(value, "://") && !name.ends_with("HOME")) continue;  // GPU_ALERT_WEBHOOK is a secret too.
    if (name.ends_with("HOME")) require_plain_text(name, value);
    if (is_plain_text(entry)) environment.emplace_back(name, value);
  }
  return environment;
}

std::string unit_word(const std::string& text) {
  if (text.find_first_of(" \"'\\%$;") == std::string::npos) return text;
  return '"' + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "%", "%%") + '"';
}

/// systemd takes these characters in an argument, but not in the program's own path.
std::string unit_command(const std::string& program) {
  if (program.find_first_of("\"'\\$*?[") == std::string::npos) return unit_word(program);
  return R"(/bin/sh -c 'exec "$$0"' )" + unit_word(replace_all(program, "$", "$$"));
}

}  // namespace

std::string mark_for(const os::Paths& paths) {
  return strf("{} for the folders {}", signature, os::fingerprint(paths.config + '\n' + os::parent_of(paths.state)));
}

std::string systemd_unit(const os::Paths& paths) {
  const auto command = unit_command(daemon_program());
  std::string lines;
  std::vector<std::string> unset{"TRAINCTL_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"};
  for (const auto& [name, value] : service_environment(paths)) {
    lines += strf("Environment={}\n", unit_word(strf("{}={}", name, value)));
    std::erase(unset, name);
  }
  // The manager's own values would lead the daemon to other folders than its clients'.
  if (!unset.empty()) lines += strf("UnsetEnvironment={}\n", join(unset, " "));
  return strf(unit_pattern, mark_for(paths), command, lines);
}

std::string launchd_agent(const os::Paths& paths) {
  const auto program = with_entities(daemon_program());
  std::string lines;
  for (const auto& [name, value] : service_environment(paths)) {
    lines += strf("    <key>{}</key><string>{}</string>\n", with_entities(name), with_entities(value));
  }
  return strf(agent_pattern, mark_for(paths), agent_label, program, lines);
}

}  // namespace trainctl::client::service
