// Picks the vendor whose GPUs are reported, and adds what /proc knows of the processes on them.
#include <pwd.h>

#include <algorithm>
#include <map>

#include "gpu/discovery.hpp"
#include "gpu/vendors.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace trainctl::gpu {
namespace {

os::GpuReport read_first_vendor(const std::string& root) {
  // A driver that is broken for now must not send its jobs to another vendor's GPU.
  const auto nvidia = read_nvidia_gpus(root);
  if (nvidia && (!nvidia->gpus.empty() || !nvidia->problem.empty())) return *nvidia;
  auto amd = read_amd_gpus(root);
  const bool has_amd_card = !amd.gpus.empty() && !amd.gpus[0].unified;
  if (nvidia || has_amd_card || !amd.problem.empty() || !has_nvidia_card(root)) return amd;
  return {.problem =
              "This machine has an NVIDIA GPU, but libnvidia-ml.so.1 cannot be loaded. Install NVIDIA's driver, or "
              "start the container with `--gpus all`."};
}

std::string proc_file(pid_t pid, const char* name) {
  return os::try_read_file("/proc/" + std::to_string(pid) + "/" + name).value_or("");
}

/// From the command line where there is one, since PyTorch renames its main thread.
std::string process_name(pid_t pid) {
  auto name = proc_file(pid, "cmdline");
  // Browsers rewrite their command line as one string.
  name.resize(std::min({name.find('\0'), name.find(" -"), name.size()}));
  name.erase(0, name.rfind('/') + 1);
  if (name.empty()) name = proc_file(pid, "comm");
  if (name.ends_with('\n')) name.pop_back();
  // Another user may have chosen the name, which will be shown on a terminal.
  name.resize(std::min<std::size_t>(name.size(), 64));
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

std::string user_name(uid_t uid) {
  const passwd* found = ::getpwuid(uid);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

/// Ancestors are asked too: a worker may have been given a clean environment, or have overwritten it with a title.
std::string token_of(pid_t pid, std::string_view variable) {
  const auto prefix = std::string(variable) + "=";
  // Bounded, since pids that are reused during the walk could form a loop.
  for (int depth = 0; depth < 256 && pid > 0; ++depth) {
    const auto environment = os::environment_of(pid);
    for (const auto entry : os::pieces(environment, std::string_view("\0", 1))) {
      if (entry.starts_with(prefix)) return std::string(entry.substr(prefix.size()));
    }
    pid = os::find_process(pid).value_or(os::Process{}).parent;
  }
  return "";
}

}  // namespace

os::GpuReport read_gpus(std::string_view token_variable, const std::string& root) {
  auto report = read_first_vendor(root);
  // Each user is looked up once, since that may ask a directory server.
  std::map<std::int64_t, std::string> users;
  for (auto& gpu : report.gpus) {
    for (auto& process : gpu.processes) {
      process.alive = os::find_process(process.pid).has_value();
      if (!process.alive) continue;
      process.name = process_name(process.pid);
      process.token = token_of(process.pid, token_variable);
      if (const auto uid = os::number_after(proc_file(process.pid, "status"), "Uid:")) {
        if (!users.contains(*uid)) users[*uid] = user_name(static_cast<uid_t>(*uid));
        process.user = users[*uid];
      }
    }
  }
  return report;
}

}  // namespace trainctl::gpu
