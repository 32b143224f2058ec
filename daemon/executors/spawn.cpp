// The only file that includes Boost.Process, whose headers are slow to compile and differ between releases.
#include "executors/spawn.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <exception>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION >= 108000
// Some releases forget to include these when they use std::filesystem.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
// Keep this after them.
#include <boost/process/v2/process.hpp>
#ifdef __linux__
#include <boost/process/v2/posix/vfork_launcher.hpp>
#endif
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#endif

#include "os/file.hpp"
#include "os/process.hpp"
#include "os/spawn.hpp"

namespace trainctl::executors {
namespace {

/// Runs between fork and exec.
void prepare_child(std::vector<int>& fds) {
  ::setsid();
  // Asio's sockets are not close-on-exec, and Boost 1.81 leaves open whatever lies between two kept descriptors.
  os::keep_as_first_fds(fds);
}

#if BOOST_VERSION >= 108000

#ifdef __linux__
// It copies no page tables, and since the other threads go on, no lock that the child needs stays taken.
using Launcher = boost::process::v2::posix::vfork_launcher;
#else
using Launcher = boost::process::v2::posix::default_launcher;
#endif

struct Detached {
  std::vector<int>* fds;

  template <typename Any, typename Path>
  boost::system::error_code on_exec_setup(Any& /*launcher*/, const Path& /*program*/,
                                          const char* const*& /*argv*/) const {
    prepare_child(*fds);
    return {};
  }

  /// The launcher would call exit(), and so run the daemon's destructors in the daemon's memory.
  template <typename Any, typename Path>
  void on_exec_error(Any& /*launcher*/, const Path& /*program*/, const char* const*& /*argv*/,
                     const boost::system::error_code& /*error*/) const {
    ::_exit(1);
  }
};

void launch(const std::string& program, const std::vector<std::string>& arguments, std::vector<int>& fds) {
  // The launcher has its context rebuild itself in the child, which is safe only for one that has nothing in it yet.
  boost::asio::io_context context;
  Launcher launcher;
  const std::array<const char*, 2> environment{os::supervisor_tag, nullptr};
  launcher.env = environment.data();
  for (int fd = STDERR_FILENO + 1; fd < std::ssize(fds); ++fd) launcher.fd_whitelist.push_back(fd);
  // A process object kills its child when destroyed.
  launcher(context.get_executor(), program, arguments, Detached{&fds}).detach();
}

#else  // Boost before 1.80, as in Ubuntu 22.04, has only the first version of the library.

void launch(const std::string& program, const std::vector<std::string>& arguments, std::vector<int>& fds) {
  namespace process = boost::process;
  const std::string tag = os::supervisor_tag;
  process::environment environment;
  environment[tag.substr(0, tag.find('='))] = tag.substr(tag.find('=') + 1);
  const auto prepare = [&](auto& /*executor*/) { prepare_child(fds); };
  process::child(process::exe = program, process::args = arguments, environment,
                 process::extend::on_exec_setup = prepare)
      .detach();
}

#endif

}  // namespace

SpawnProblem spawn_detached(const std::string& program, const std::vector<std::string>& arguments,
                            const std::vector<int>& fds) {
  // None of the daemon's handlers may run in the child. The program unblocks them again.
  const os::BlockedSignals blocked;
  try {
    const auto null = os::open_file("/dev/null", O_RDWR);
    std::vector all(3, null.get());
    all.insert(all.end(), fds.begin(), fds.end());
    launch(program, arguments, all);
    return {};
  } catch (const boost::system::system_error& error) {
    return {error.what(), os::is_shortage(error.code().value())};
  } catch (const std::exception& error) {
    return {error.what(), os::is_shortage(error)};
  }
}

}  // namespace trainctl::executors
