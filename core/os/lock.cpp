#include "os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

namespace trainctl::os {
namespace {

struct flock whole_file() {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

Fd held_elsewhere(const std::string& path) {
  if (errno != EWOULDBLOCK && errno != EACCES) throw_errno("lock", path);
  return {};
}

}  // namespace

Fd try_inheritable_lock(const std::string& path) {
  Fd fd = open_file(path, O_RDWR | O_CREAT);
  return ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(fd) : held_elsewhere(path);
}

bool is_unlocked(const std::string& path) {
  const Fd lock = try_inheritable_lock(path);
  return lock && ::flock(lock.get(), LOCK_UN) == 0;
}

Fd try_process_lock(const std::string& path) {
  Fd fd = open_file(path, O_RDWR | O_CREAT);
  auto range = whole_file();
  return ::fcntl(fd.get(), F_SETLK, &range) == 0 ? std::move(fd) : held_elsewhere(path);
}

std::optional<pid_t> process_lock_holder(const std::string& path) {
  const Fd fd = try_open(path, O_RDONLY);
  auto range = whole_file();
  if (!fd || ::fcntl(fd.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

}  // namespace trainctl::os
