#include <fcntl.h>
#include <sys/event.h>

#include <ctime>

#include "os/removal_watch.hpp"

namespace trainctl::os {

RemovalWatch::RemovalWatch(const std::string& folder) : events_(::kqueue()), folder_(try_open(folder, O_EVTONLY)) {
  struct kevent change{};
  EV_SET(&change, folder_.get(), EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE | NOTE_DELETE | NOTE_RENAME, 0, nullptr);
  if (::kevent(events_.get(), &change, 1, nullptr, 0, nullptr) != 0) events_.reset();
}

void RemovalWatch::rearm() const {
  struct kevent event{};
  const timespec at_once{};
  ::kevent(events_.get(), nullptr, 0, &event, 1, &at_once);
}

}  // namespace trainctl::os
