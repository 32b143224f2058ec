#include <unistd.h>

#include <thread>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/session.hpp"
#include "os/subprocess.hpp"

namespace trainctl::os {

// Not by systemd-run, which can only start a program in a scope, and starts nothing when it fails.
bool enter_scope(const std::string& name) {
  constexpr std::chrono::seconds scope_patience(5);
  if (!exists(user_bus())) return false;
  const auto unit = name + ".scope";
  // Delegation also keeps the manager from stopping the whole scope after one OOM kill.
  const auto request = "busctl --address=unix:path=" + user_bus() +
                       " call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
                       " StartTransientUnit ssa(sv)a(sa(sv)) " +
                       unit + " fail 4 PIDs au 1 " + std::to_string(::getpid()) +
                       " Delegate b true TasksMax t 18446744073709551615 CollectMode s inactive-or-failed 0";
  const auto deadline = std::chrono::steady_clock::now() + scope_patience;
  if (!run_tool(split(request, ' '), scope_patience).succeeded) return false;
  // The answer only says that the move is queued.
  while (!contains(try_read_file("/proc/self/cgroup").value_or(""), "/" + unit)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void stay_awake() {}

}  // namespace trainctl::os
