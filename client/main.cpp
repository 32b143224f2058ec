// trainctl: runs one command, and turns its failure into a message and an exit status.
#include <algorithm>
#include <exception>
#include <system_error>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "client/command_line.hpp"
#include "client/terminal.hpp"
#include "os/allocation.hpp"
#include "os/file.hpp"

namespace trainctl::client {
namespace {

/// Works from the raw arguments, since the failure may be that the arguments could not be parsed.
int report_failure(const std::exception& error, const std::vector<std::string>& arguments) {
  const auto* known = dynamic_cast<const Error*>(&error);
  const auto fault = known == nullptr ? Fault::internal : known->fault();
  const auto own_end = std::ranges::find(arguments, "--");
  if (std::find(arguments.begin(), own_end, "--json") != own_end) {
    try {
      print_json({{"error", {{"code", name_of(fault)}, {"message", error.what()}}}});
    } catch (const std::system_error&) {
      remark(error.what());  // The failure may be that stdout takes nothing.
    }
  } else {
    remark(error.what());
  }
  const auto command =
      std::find_if(arguments.begin(), own_end, [](const auto& word) { return !word.starts_with('-'); });
  if (command != own_end && *command == "run") return exit_status::run_error;
  const bool is_users = fault != Fault::unreachable && fault != Fault::store && fault != Fault::internal;
  return is_users ? exit_status::bad_usage : exit_status::no_daemon;
}

int run_command(const std::vector<std::string>& arguments) {
  try {
    Options options;
    const Action action = parse_command_line(arguments, options);
    return action == nullptr ? exit_status::done : action(options);
  } catch (const std::exception& error) {
    return report_failure(error, arguments);
  }
}

}  // namespace
}  // namespace trainctl::client

int main(int argc, char** argv) {
  trainctl::os::reserve_standard_fds();
  try {
    trainctl::os::notice_allocation();
    return trainctl::client::run_command({argv + 1, argv + argc});
  } catch (...) {
    return trainctl::client::exit_status::no_daemon;
  }
}
