#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "os/removal_watch.hpp"

namespace trainctl::os {

RemovalWatch::RemovalWatch(const std::string& folder) : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (::inotify_add_watch(events_.get(), folder.c_str(), IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF) < 0) events_.reset();
}

void RemovalWatch::rearm() const {
  std::array<char, 4096> events{};
  while (::read(events_.get(), events.data(), events.size()) > 0) {
  }
}

}  // namespace trainctl::os
