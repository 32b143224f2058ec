#include "os/tool.hpp"

#include <csignal>

#include "os/process.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"
#include "os/variables.hpp"

namespace trainctl::os {

std::string find_tool(const std::string& name) { return find_program(name, variable("PATH"), ".").value_or(""); }

ToolResult run_tool(std::vector<std::string> words, std::chrono::milliseconds patience,
                    std::map<std::string, std::string> defaults) {
  Subprocess subprocess{
      .arguments = std::move(words), .environment = std::move(defaults), .folder = ".", .limit = patience};
  for (char** entry = environment_entries(); *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string::npos) subprocess.environment[text.substr(0, equals)] = text.substr(equals + 1);
  }
  // An ignored SIGCHLD is inherited, and would discard the tool's status.
  if (struct sigaction action{}; ::sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  const auto ran = run_program(subprocess);
  ToolResult result{ran.succeeded(), ran.timed_out, ran.output + ran.errors};
  if (ran.timed_out) result.output = subprocess.arguments[0] + " did not answer in time";
  while (result.output.ends_with('\n')) result.output.pop_back();
  return result;
}

}  // namespace trainctl::os
