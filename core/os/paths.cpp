#include "os/paths.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <stdexcept>

#include "base/text.hpp"
#include "os/allocation.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "os/variables.hpp"

namespace trainctl::os {
namespace {

/// The XDG specification has relative values ignored.
std::string xdg_folder(const char* name, const std::string& fallback) {
  const auto value = variable(name);
  return resolve_path((value.starts_with('/') ? value : fallback) + "/trainctl");
}

/// Not XDG_RUNTIME_DIR, which the last logout removes, nor TMPDIR, which differs between sessions.
std::string spare_folder() { return "/tmp/trainctl-" + std::to_string(::geteuid()); }

}  // namespace

Paths Paths::locate() {
  const auto enclosing = allocation();
  const auto machine = enclosing.empty() ? "/machine-" + fingerprint(machine_id()) : "/allocation-" + enclosing;
  if (const auto given = variable("TRAINCTL_HOME"); !given.empty()) {
    const auto folder = resolve_path(given);
    return {folder, folder + machine};
  }
  const auto home = home_folder();
  if (home.empty()) throw std::runtime_error("this user has no home folder; set HOME or TRAINCTL_HOME");
  const auto defaults = user_folders(home);
  return {xdg_folder("XDG_CONFIG_HOME", defaults.config), xdg_folder("XDG_STATE_HOME", defaults.state) + machine};
}

std::string Paths::socket() const {
  std::string existing = state;
  while (!exists(existing) && existing != "/") existing = parent_of(existing);
  std::string inside = state + "/daemon.sock";
  if (inside.size() + 1 < sizeof sockaddr_un::sun_path && is_on_local_disk(existing)) return inside;
  return spare_folder() + "/" + fingerprint(state) + ".sock";
}

std::string Paths::hooks() const { return state.find(':') == std::string::npos ? state : spare_folder(); }

void claim_folder(const std::string& path) {
  make_folders(path);
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) throw_errno("inspect", path);
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid()) {
    throw std::runtime_error(path + " must be a folder that belongs to you, and not a link; move it away");
  }
  if ((status.st_mode & 077) != 0 && ::chmod(path.c_str(), 0700) != 0) throw_errno("restrict access to", path);
}

std::string resolve_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (::realpath(path.c_str(), resolved.data()) != nullptr) return resolved.data();
  const auto parent = parent_of(path);
  if (parent == path) throw_errno("find the current folder");
  auto base = resolve_path(parent);
  const auto name = base_name(path);
  if (name.empty() || name == ".") return base;
  if (name == "..") return parent_of(base);
  return (base == "/" ? "" : base) + "/" + name;
}

std::string fingerprint(std::string_view data) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : data) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return strf("{:016x}", hash);
}

Account own_account() {
  const passwd* user = ::getpwuid(::geteuid());
  return user == nullptr ? Account{} : Account{user->pw_name, user->pw_dir};
}

std::string home_folder() {
  const auto home = variable("HOME");
  return home.starts_with('/') ? home : own_account().home;
}

}  // namespace trainctl::os
