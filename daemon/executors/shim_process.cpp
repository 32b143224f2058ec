#include "executors/shim_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "os/lock.hpp"

namespace trainctl::executors {
namespace {

os::Fd open_new_fifo(const std::string& path, int flags) {
  if (::mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) os::throw_errno("create", path);
  return os::open_file(path, flags | O_NONBLOCK);
}

std::size_t capacity_of_pipe([[maybe_unused]] int pipe) {
#ifdef F_GETPIPE_SZ
  return static_cast<std::size_t>(std::max(::fcntl(pipe, F_GETPIPE_SZ), 0));
#else
  return 16384;
#endif
}

/// With `orders`, the shim reads its folder's path and its launch from there. Without, `launch` goes in a file.
std::optional<ShimProcess> start(const std::string& program, const attempt::Folder& folder, const std::string& launch,
                                 int orders) {
  os::make_folders(folder.path);
  // Taken before the fork, so there is no moment at which a shim exists and a later daemon could think otherwise.
  const auto lock = os::try_inheritable_lock(folder.lock());
  if (!lock || os::exists(folder.start_record())) return std::nullopt;
  auto alive = open_new_fifo(folder.alive(), O_RDONLY);
  const auto alive_for_shim = os::open_file(folder.alive(), O_WRONLY | O_NONBLOCK);
  const auto control = open_new_fifo(folder.control(), O_RDWR);
  os::open_file(folder.log(), O_WRONLY | O_CREAT);
  std::vector fds{lock.get(), alive_for_shim.get(), control.get()};
  if (orders < 0) {
    os::replace_file(folder.launch(), launch);
  } else {
    fds.push_back(orders);
  }
  return ShimProcess{std::move(alive), spawn_detached(program, {orders < 0 ? folder.path : "--spare"}, fds)};
}

}  // namespace

std::optional<ShimProcess> start_shim(const std::string& program, const attempt::Folder& folder,
                                      const std::string& launch) {
  return start(program, folder, launch, -1);
}

SpareShim::SpareShim(const std::string& program, const std::string& path) : folder_{path + "/attempt"} {
  if (os::exists(path)) remove_files();
  auto pipe = os::make_pipe();
  process_ = start(program, folder_, "", pipe.read.get()).value_or(ShimProcess{});
  orders_ = std::move(pipe.write);
}

SpareShim::~SpareShim() {
  if (orders_) remove_files();
}

std::optional<ShimProcess> SpareShim::use(const attempt::Folder& folder, const std::string& launch) {
  if (pollfd state{orders_.get(), POLLOUT, 0}; ::poll(&state, 1, 0) != 1 || state.revents != POLLOUT)
    return std::nullopt;
  // The write must not block.
  const auto orders = folder.path + '\0' + launch + '\0';
  if (orders.size() > capacity_of_pipe(orders_.get())) return std::nullopt;
  // For a first attempt, the folder above becomes the job's.
  const auto own = os::parent_of(folder_.path);
  const auto jobs = os::parent_of(folder.path);
  const bool is_first = !os::exists(jobs);
  const auto next = is_first ? own + folder.path.substr(jobs.size()) : folder.path;
  if (std::rename(folder_.path.c_str(), next.c_str()) != 0) return std::nullopt;
  if (is_first && std::rename(own.c_str(), jobs.c_str()) != 0) return std::nullopt;
  if (!is_first) ::rmdir(own.c_str());
  // Should the daemon die before this, the shim ends, and the attempt counts as never started.
  os::write_all(std::exchange(orders_, {}).get(), orders);
  return std::move(process_);
}

void SpareShim::remove_files() const {
  const auto own = os::parent_of(folder_.path);
  for (const auto& inner : os::list_folder(own)) {
    const auto path = path_from(own, inner);
    for (const auto& name : os::list_folder(path)) ::unlink(path_from(path, name).c_str());
    ::rmdir(path.c_str());
  }
  ::rmdir(own.c_str());
}

}  // namespace trainctl::executors
