#include "os/cgroup.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/file.hpp"
#include "os/session.hpp"

namespace trainctl::os {
namespace {

constexpr std::string_view attempt_prefix = "/trainctl-attempt-";
constexpr std::string_view supervisor_leaf = "/trainctl-supervisor";

std::string content_of(const std::string& path) { return try_read_file(path).value_or(""); }

bool put(const std::string& path, std::string_view value) {
  const Fd fd = try_open(path, O_WRONLY | O_TRUNC);
  return fd && write_all(fd.get(), value) == value.size();
}

bool lists_memory(std::string_view list) { return std::ranges::count(pieces(list, ", \n"), "memory") > 0; }

bool make_group(const std::string& path) { return ::mkdir(path.c_str(), 0755) == 0 || errno == EEXIST; }

bool is_own_service(const Cgroup& group) {
  return group.path().ends_with("/trainctl.service") && group.path().find("/user@") != std::string::npos;
}

std::string home_of_attempts(const Cgroup& own) {
  return own.path().ends_with(supervisor_leaf) ? parent_of(own.path()) : own.path();
}

}  // namespace

bool Cgroup::is_v2() const { return exists(path_ + "/cgroup.controllers"); }

bool Cgroup::set_limit(std::int64_t bytes) const {
  const auto limit = std::to_string(bytes);
  if (is_v2()) {
    put(path_ + "/memory.swap.max", "0");
    return put(path_ + "/memory.max", limit);
  }
  if (!put(path_ + "/memory.limit_in_bytes", limit)) return false;
  if (!put(path_ + "/memory.memsw.limit_in_bytes", limit)) put(path_ + "/memory.swappiness", "0");
  return true;
}

// Version 1's `tasks` moves one thread, and spares the wait for a lock on all threads of the machine.
bool Cgroup::join() const { return put(path_ + (is_v2() ? "/cgroup.procs" : "/tasks"), "0"); }

std::vector<pid_t> Cgroup::members() const {
  const auto list = content_of(path_ + "/cgroup.procs");
  std::vector<pid_t> pids;
  for (const auto line : pieces(list, "\n")) {
    if (const auto pid = to_number(line).value_or(0); pid > 0) pids.push_back(static_cast<pid_t>(pid));
  }
  return pids;
}

std::optional<std::int64_t> Cgroup::oom_kills() const {
  if (!is_v2()) return number_after(content_of(path_ + "/memory.oom_control"), "oom_kill");
  if (const auto events = try_read_file(path_ + "/memory.events")) return number_after(*events, "oom_kill");
  // The kills in a group without the memory controller are counted in the nearest ancestor with it.
  const Cgroup parent(parent_of(path_));
  return parent.is_v2() ? parent.oom_kills() : std::nullopt;
}

bool Cgroup::killed_at_limit() const {
  if (oom_kills().value_or(0) == 0) return false;
  if (is_v2()) return number_after(content_of(path_ + "/memory.events"), "oom").value_or(0) > 0;
  // The failure counters stay at zero on some kernels, so ask how close the group came.
  const auto number = [this](const char* file) { return to_number(content_of(path_ + file)).value_or(0); };
  const auto limit = number("/memory.limit_in_bytes");
  return number("/memory.max_usage_in_bytes") >= limit - (limit / 20);
}

void Cgroup::remove() const {
  for (const auto& name : list_folder(path_)) {
    if (const auto child = path_ + "/" + name; is_folder(child)) Cgroup(child).remove();
  }
  ::rmdir(path_.c_str());
}

CgroupTree::CgroupTree(std::string proc) : proc_(std::move(proc)) {
  const auto mounts = content_of(proc_ + "/self/mountinfo");
  for (const auto line : pieces(mounts, "\n")) {
    // ID PARENT DEVICE ROOT POINT OPTIONS [TAGS] - TYPE SOURCE OPTIONS
    const auto fields = pieces(line, " ");
    if (fields.size() < 10) continue;
    const auto type = fields[fields.size() - 3];
    const bool v1 = type == "cgroup" && lists_memory(fields.back());
    if (!v1 && (type != "cgroup2" || v2_)) continue;
    mount_root_ = fields[3] == "/" ? "" : fields[3];
    mount_point_ = fields[4];
    v2_ = !v1;
    if (v1) return;
  }
}

std::optional<Cgroup> CgroupTree::group_of(pid_t pid) const {
  if (mount_point_.empty()) return std::nullopt;
  const auto groups = content_of(proc_ + "/" + std::to_string(pid) + "/cgroup");
  for (const auto line : pieces(groups, "\n")) {
    // NUMBER:CONTROLLERS:PATH
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const auto controllers = line.substr(first + 1, second - first - 1);
    if (v2_ ? !controllers.empty() : !lists_memory(controllers)) continue;
    auto path = line.substr(second + 1);
    if (!path.starts_with(mount_root_) || path.starts_with("/..")) return std::nullopt;
    path.remove_prefix(mount_root_.size());
    return Cgroup(path == "/" ? mount_point_ : mount_point_ + std::string(path));
  }
  return std::nullopt;
}

std::optional<Cgroup> CgroupTree::create_limited(const std::string& name, std::int64_t bytes) const {
  auto own = group_of(::getpid());
  if (own && v2_ && is_own_service(*own) && enter_scope("trainctl-job-" + name)) {
    make_room();
    own = group_of(::getpid());
  }
  if (!own) return std::nullopt;
  const auto parent = home_of_attempts(*own);
  if (v2_ && !lists_memory(content_of(parent + "/cgroup.subtree_control"))) return std::nullopt;
  Cgroup group(parent + std::string(attempt_prefix) + name);
  if (!make_group(group.path())) return std::nullopt;
  if (group.set_limit(bytes)) return group;
  group.remove();
  return std::nullopt;
}

bool CgroupTree::can_limit(pid_t daemon) const {
  const auto own = group_of(daemon);
  if (!own) return false;
  const auto parent = home_of_attempts(*own);
  if (::access(parent.c_str(), W_OK) != 0) return false;
  return !v2_ ||
         lists_memory(content_of(parent + (is_own_service(*own) ? "/cgroup.controllers" : "/cgroup.subtree_control")));
}

void CgroupTree::make_room() const {
  const auto own = group_of(::getpid());
  if (!own) return;
  // A daemon that a job has started must not share that job's limit.
  const auto parent = parent_of(own->path());
  const bool in_attempt = std::string_view(own->path()).substr(parent.size()).starts_with(attempt_prefix);
  if (in_attempt && Cgroup(v2_ ? parent + std::string(supervisor_leaf) : parent).join()) return;
  if (!v2_ || own->path().ends_with(supervisor_leaf) || own->path().ends_with(".service")) return;
  if (own->members() != std::vector{::getpid()} || !lists_memory(content_of(own->path() + "/cgroup.controllers")))
    return;
  const Cgroup leaf(own->path() + std::string(supervisor_leaf));
  if (make_group(leaf.path()) && leaf.join()) put(own->path() + "/cgroup.subtree_control", "+memory");
}

}  // namespace trainctl::os
