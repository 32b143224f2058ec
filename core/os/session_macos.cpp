#include <spawn.h>
#include <unistd.h>

#include <array>

#include "os/process.hpp"
#include "os/session.hpp"
#include "os/system.hpp"

namespace trainctl::os {

bool lingers(const std::string& /*root*/) { return false; }
bool is_under_user_manager(pid_t /*pid*/) { return false; }
bool logout_ends_processes(const std::string& /*root*/) { return false; }
void leave_login() {}
bool enter_scope(const std::string& /*name*/) { return false; }
void notify_ready(const std::string& /*address*/) {}

// caffeinate has neither the job's session nor its tag, so it is never taken for one of the job's processes.
void stay_awake() {
  std::vector<std::string> words{"/usr/bin/caffeinate", "-i", "-w", std::to_string(::getpid())};
  const auto arguments = c_strings(words);
  const std::array<char*, 1> environment{};
  pid_t child = 0;
  ::posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environment.data());
}

}  // namespace trainctl::os
