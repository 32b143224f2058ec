#include "os/session.hpp"
#include "os/spawn.hpp"

namespace trainctl::os {

bool lingers(const std::string& /*root*/) { return false; }
bool is_under_user_manager(pid_t /*pid*/) { return false; }
bool logout_ends_processes(const std::string& /*root*/) { return false; }
void leave_login() {}
bool enter_scope(const std::string& /*name*/) { return false; }
void notify_ready(const std::string& /*address*/) {}

// caffeinate has neither the job's session nor its tag, so it is never taken for one of the job's processes.
void stay_awake() try {
  spawn({"/usr/bin/caffeinate", {"-i", "-w", std::to_string(::getpid())}, {}, {-1, -1, -1}});
} catch (const std::exception&) {
  return;  // The job runs all the same.
}

}  // namespace trainctl::os
