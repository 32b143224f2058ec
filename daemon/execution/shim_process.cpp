#include "execution/shim_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>
#include <vector>

#include "execution/spawn.hpp"
#include "platform/lock.hpp"

namespace trainctl::execution {
namespace {

platform::Fd open_new_fifo(const std::string& path, int flags) {
  if (::mkfifo(path.c_str(), 0600) != 0 && errno != EEXIST) platform::throw_errno("create", path);
  return platform::open_file(path, flags | O_NONBLOCK);
}

/// With `orders`, the shim reads its folder's path from there. Without, `launch` is written first.
std::optional<ShimProcess> start(const std::string& program, const attempt::Folder& folder, const std::string& launch,
                                 int orders) {
  platform::make_folders(folder.path);
  // Taken before the fork, so there is no moment at which a shim exists and a later daemon could think otherwise.
  const auto lock = platform::try_inheritable_lock(folder.lock());
  if (!lock) return std::nullopt;
  auto alive = open_new_fifo(folder.alive(), O_RDONLY);
  const auto alive_for_shim = platform::open_file(folder.alive(), O_WRONLY | O_NONBLOCK);
  const auto control = open_new_fifo(folder.control(), O_RDWR);
  platform::open_file(folder.log(), O_WRONLY | O_CREAT);
  std::vector fds{lock.get(), alive_for_shim.get(), control.get()};
  if (orders < 0) {
    platform::replace_file(folder.launch(), launch);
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

SpareShim::SpareShim(const std::string& program, std::string path) : folder_{std::move(path)} {
  if (platform::exists(folder_.path)) remove_files();
  auto pipe = platform::make_pipe();
  process_ = start(program, folder_, "", pipe.read.get()).value_or(ShimProcess{});
  orders_ = std::move(pipe.write);
}

SpareShim::~SpareShim() {
  if (orders_) remove_files();
}

std::optional<ShimProcess> SpareShim::use(const attempt::Folder& folder, const std::string& launch) {
  if (pollfd state{orders_.get(), POLLOUT, 0}; ::poll(&state, 1, 0) != 1 || state.revents != POLLOUT)
    return std::nullopt;
  platform::make_folders(platform::parent_of(folder.path));
  const auto file = platform::open_file(folder_.launch(), O_WRONLY | O_CREAT);
  if (platform::write_all(file.get(), launch) != launch.size()) platform::throw_errno("write", folder_.launch());
  if (std::rename(folder_.path.c_str(), folder.path.c_str()) != 0) return std::nullopt;
  // Should the daemon die before this, the shim ends, and the attempt counts as never started.
  platform::write_all(std::exchange(orders_, {}).get(), folder.path + '\0');
  return std::move(process_);
}

void SpareShim::remove_files() const {
  for (const auto& name : platform::list_folder(folder_.path)) ::unlink((folder_.path + "/" + name).c_str());
  ::rmdir(folder_.path.c_str());
}

}  // namespace trainctl::execution
