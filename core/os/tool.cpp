#include "os/tool.hpp"

#include "os/process.hpp"
#include "os/subprocess.hpp"
#include "os/system.hpp"
#include "os/variables.hpp"

namespace trainctl::os {

std::string find_tool(const std::string& name) { return find_program(name, variable("PATH"), ".").value_or(""); }

ToolResult run_tool(std::vector<std::string> words, std::chrono::milliseconds patience,
                    std::map<std::string, std::string> defaults) {
  Subprocess subprocess{
      .arguments = std::move(words), .environment = own_variables(), .folder = ".", .limit = patience};
  subprocess.environment.merge(defaults);
  const auto ran = run_program(subprocess);
  ToolResult result{ran.succeeded(), ran.timed_out, ran.output + ran.errors};
  if (ran.timed_out) result.output = subprocess.arguments[0] + " did not answer in time";
  while (result.output.ends_with('\n')) result.output.pop_back();
  return result;
}

}  // namespace trainctl::os
