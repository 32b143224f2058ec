#include <pwd.h>

#include <algorithm>
#include <array>
#include <map>

#include "gpu/processes.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace trainctl::gpu {
namespace {

std::string proc_file(pid_t pid, const char* name) {
  return os::try_read_file("/proc/" + std::to_string(pid) + "/" + name).value_or("");
}

/// From the command line where there is one, since PyTorch renames its main thread.
std::string name_of(pid_t pid) {
  auto name = proc_file(pid, "cmdline");
  // Browsers rewrite theirs as one string.
  name.resize(std::min({name.find('\0'), name.find(" -"), name.size()}));
  name.erase(0, name.rfind('/') + 1);
  if (name.empty()) name = proc_file(pid, "comm");
  if (name.ends_with('\n')) name.pop_back();
  // Another user chose it, and it will be shown on a terminal.
  name.resize(std::min<std::size_t>(name.size(), 64));
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  ::getpwuid_r(uid, &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

/// A worker may have been given a clean environment, or have overwritten its own with a title.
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

void identify_processes(std::vector<os::Gpu>& gpus, std::string_view token_variable) {
  // A look-up may go to a directory server.
  std::map<std::int64_t, std::string> users;
  for (auto& gpu : gpus) {
    for (auto& process : gpu.processes) {
      process.alive = os::find_process(process.pid).has_value();
      if (!process.alive) continue;
      process.name = name_of(process.pid);
      process.token = token_of(process.pid, token_variable);
      if (const auto uid = os::number_after(proc_file(process.pid, "status"), "Uid:")) {
        if (!users.contains(*uid)) users[*uid] = user_name(static_cast<uid_t>(*uid));
        process.user = users[*uid];
      }
    }
  }
}

}  // namespace trainctl::gpu
