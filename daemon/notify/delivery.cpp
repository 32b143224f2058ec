#include "notify/delivery.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include <nlohmann/json.hpp>

#include "base/quoting.hpp"
#include "base/text.hpp"
#include "job/job_json.hpp"
#include "logs/job_progress.hpp"
#include "notify/message.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/process.hpp"
#include "os/subprocess.hpp"

namespace trainctl::notify {
namespace {

using os::Subprocess;
using os::SubprocessResult;
using Problem = std::optional<std::string>;

constexpr std::size_t longest_complaint = 200;

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "this machine";
}

Secrets secrets_of(const Notice& notice) {
  auto named = base_environment(notice.spec, notice.submitter);
  for (const auto& [key, value] : notice.job.sweep) named["sweep." + key] = value;
  for (const auto& [name, json] : notice.spec.notebook.value_or(Notebook{}).parameters) {
    if (json.starts_with('"')) named["parameters." + name] = decode(json).get<std::string>();
  }
  return {notice.spec.notify.webhook, std::move(named), notice.job.command};
}

Problem run(const Subprocess& subprocess, const Notice& notice) {
  const auto result = os::run_program(subprocess);
  if (result.succeeded()) return std::nullopt;
  const auto said = trim(trim(result.errors).empty() ? result.output : result.errors);
  const auto last_line = presentable(said.substr(said.rfind('\n') + 1), secrets_of(notice), longest_complaint);
  if (!result.status) return last_line + (result.timed_out ? ", and was killed" : "");
  return strf("it exited with status {}{}{}", *result.status, last_line.empty() ? "" : ": ", last_line);
}

Problem run_command(const Notice& notice, const Message& message, const std::optional<logs::Progress>& reached,
                    Subprocess subprocess) {
  const auto command = notice.spec.notify.command.value_or(Command{});
  subprocess.arguments = command.words;
  if (command.shell) {
    const auto* bash = os::exists("/bin/bash") ? "/bin/bash" : "bash";
    subprocess.arguments = {bash, "--norc", "-e", "-o", "pipefail", "-c", "--", command.words.at(0), "bash"};
  }
  subprocess.folder = subprocess.environment["PWD"] = notice.job.workdir;
  subprocess.environment["TRAINCTL_EVENT"] = name_of(notice.event);
  subprocess.environment["TRAINCTL_JOB_ID"] = std::to_string(notice.job.id);
  subprocess.environment["TRAINCTL_JOB_NAME"] = notice.job.name;
  subprocess.environment["TRAINCTL_MESSAGE"] = message.whole();
  auto json = job_to_json(notice.job);
  if (reached) logs::add_to_json(json, notice.job, *reached);
  subprocess.input = to_display_json(json) + '\n';
  return run(subprocess, notice);
}

Problem show_on_desktop(const Notice& notice, const Message& message, Subprocess subprocess) {
  const auto has = [path = value_in(subprocess.environment, "PATH")](const std::string& program) {
    return os::find_program(program, path, "/").has_value();
  };
  if (has("osascript")) {
    subprocess.arguments = {"osascript",
                            "-e",
                            "on run argv",
                            "-e",
                            "display notification (item 2 of argv) with title (item 1 of argv)",
                            "-e",
                            "end run",
                            message.title,
                            message.body};
  } else if (has("notify-send")) {
    // notify-send reads escapes in the body, and the desktop then reads markup. In the C locale it takes only ASCII.
    subprocess.arguments = {"notify-send", "--app-name=trainctl", "--", message.title,
                            replace_all(with_entities(message.body), "\\", "\\\\")};
    subprocess.environment["LC_ALL"] = "C.UTF-8";
  } else {
    return "neither notify-send nor osascript is on the submitter's PATH; on Linux, install libnotify-bin or libnotify";
  }
  const auto problem = run(subprocess, notice);
  if (!problem) return std::nullopt;
  return *problem + "; submit from a desktop session, or use a `webhook` or `command` instead";
}

struct Answer {
  Problem problem;
  bool may_pass = false;
  Millis pause{0};  ///< The wait that the server asked for.
};

/// By curl's exit status alone, since what curl says can hold parts of the URL.
Answer curl_failure(int status) {
  switch (status) {
    case 1:
    case 3: return {"curl does not accept the URL"};
    case 5: return {"the proxy's name is not known", true};
    case 6: return {"the server's name is not known", true};
    case 7: return {"no connection could be made", true};
    case 28: return {"the server did not answer in time", true};
    case 35: return {"the TLS handshake failed", true};
    case 52:
    case 55:
    case 56: return {"the connection broke off", true};
    case 60: return {"the server's certificate is not trusted"};
    default: return {strf("curl exited with status {}", status), true};
  }
}

/// The output is the response's headers, and then its status on a line of its own.
Answer answer_in(const SubprocessResult& result) {
  if (!result.status) return {result.errors, result.timed_out};
  const auto lines = split(lower(result.output), '\n');
  const auto code = parse_integer(lines.back()).value_or(0);
  if (code / 100 == 2 || (code == 0 && result.succeeded())) return {};
  if (code < 200) return curl_failure(*result.status);
  Answer answer{strf("the server answered with HTTP {}", code), code >= 500 || code == 408 || code == 429};
  if (!answer.may_pass) answer.problem = answer.problem.value_or("") + "; check the URL";
  for (const std::string_view line : lines) {
    if (constexpr std::string_view name = "retry-after:"; line.starts_with(name))
      answer.pause = parse_duration(trim(line.substr(name.size()))).value_or(Millis(0));
  }
  return answer;
}

std::string quoted_for_curl(std::string_view text) {
  return strf("\"{}\"", replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""));
}

Problem post(const Notice& notice, const Message& message, Subprocess subprocess, const Patience& patience) {
  if (!os::find_program("curl", value_in(subprocess.environment, "PATH"), "/")) {
    return "the program `curl` was not found on the submitter's PATH; install curl";
  }
  // On stdin, since anyone can read a command line.
  subprocess.arguments = {"curl", "--config", "-"};
  subprocess.input = strf(R"(url = {}
data-binary = {}
max-time = {}
header = "Content-Type: application/json"
header = "Expect:"
proto = "=http,https"
globoff
silent
output = "/dev/null"
dump-header = "-"
write-out = "\n%{{http_code}}"
)",
                          quoted_for_curl(notice.spec.notify.webhook),
                          quoted_for_curl(webhook_body(message, notice.event, notice.job.id)),
                          std::chrono::ceil<std::chrono::seconds>(patience.request).count());
  for (std::size_t tries = 1;; ++tries) {
    auto [problem, may_pass, pause] = answer_in(os::run_program(subprocess));
    if (!problem || !may_pass) return std::move(problem);
    if (tries > patience.pauses.size()) return strf("{} (tried {} times)", *problem, tries);
    std::this_thread::sleep_for(std::max(patience.pauses[tries - 1], std::min(pause, patience.longest_pause)));
  }
}

}  // namespace

std::vector<Channel> channels_of(const NotifyPolicy& policy) {
  std::vector<Channel> channels;
  if (policy.command) channels.push_back(Channel::command);
  if (!policy.webhook.empty()) channels.push_back(Channel::webhook);
  if (policy.desktop) channels.push_back(Channel::desktop);
  return channels;
}

std::string receiver_of(Channel channel, const Spec& spec) {
  if (channel == Channel::webhook) return os::fingerprint(spec.notify.webhook);
  if (channel == Channel::desktop || !spec.notify.command) return "desktop";
  return os::fingerprint(strf("{}\n{}", spec.workdir, display(*spec.notify.command)));
}

std::optional<std::string> deliver(const Notice& notice, const Patience& patience) {
  // Only the log tells of a loss that turned NaN, which a success must not hide.
  const auto reached = logs::Reader().read(notice.job, current_time());
  auto job = notice.job;
  job.warnings = logs::warnings_of(job, reached);
  const auto message = message_for(notice.event, job, secrets_of(notice), host_name());
  Subprocess subprocess{.environment = notice.submitter.environment, .limit = patience.program};
  if (notice.channel == Channel::command) return run_command(notice, message, reached, std::move(subprocess));
  if (notice.channel == Channel::desktop) return show_on_desktop(notice, message, std::move(subprocess));
  return post(notice, message, std::move(subprocess), patience);
}

}  // namespace trainctl::notify
