// Memory cgroups, versions 1 and 2. On a system without them every search here finds nothing.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trainctl::os {

class Cgroup {
 public:
  explicit Cgroup(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Forbids more memory than `bytes`, and swapping to get around the limit.
  [[nodiscard]] bool set_limit(std::int64_t bytes) const;
  /// Moves the calling process, which must have one thread, into the group.
  [[nodiscard]] bool join() const;
  [[nodiscard]] std::vector<pid_t> members() const;

  /// How many members the kernel has killed for memory, whoever's limit was short.
  [[nodiscard]] std::optional<std::int64_t> oom_kills() const;
  /// Whether the kernel has killed a member because of this group's own limit.
  [[nodiscard]] bool killed_at_limit() const;

  /// Removes the group, which must have no members.
  void remove() const;

 private:
  [[nodiscard]] bool is_v2() const;

  std::string path_;
};

/// The mounted hierarchy that has the memory controller.
class CgroupTree {
 public:
  /// `proc` is where procfs is mounted.
  explicit CgroupTree(std::string proc = "/proc");

  [[nodiscard]] std::optional<Cgroup> group_of(pid_t pid) const;

  /// A new group with a memory limit, inside this process's own group so that the outer limits still bind.
  /// Empty where this process may not make groups. Under version 2, a process of trainctl's user service first
  /// moves to a scope of its own: see `make_room`.
  [[nodiscard]] std::optional<Cgroup> create_limited(const std::string& name, std::int64_t bytes) const;

  /// Whether the shims of this daemon can expect `create_limited` to work.
  [[nodiscard]] bool can_limit(pid_t daemon) const;

  /// Version 2 gives the memory controller only to the children of a group without processes. Where this process is
  /// alone in a group that it may write to, `make_room` moves it into a leaf, so that `create_limited` can work.
  /// A service's group is left undivided: systemd starts the next daemon in it, which the kernel would refuse for as
  /// long as a job lived below.
  void make_room() const;

 private:
  std::string proc_;
  std::string mount_point_;
  std::string mount_root_;
  bool v2_ = false;
};

}  // namespace trainctl::os
