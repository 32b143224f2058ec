// The only file that includes Boost.Process, whose headers are slow to compile and differ between releases.
#include "execution/spawn.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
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
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#endif

#include "platform/file.hpp"
#include "platform/process.hpp"

namespace trainctl::execution {
namespace {

/// Runs between fork and exec.
void prepare_child(const std::vector<int>& fds) {
  ::setsid();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) platform::silence(fd);
  // Asio's sockets are not close-on-exec, and Boost 1.81 leaves open whatever lies between two kept descriptors.
  platform::keep_only_standard_fds();
  for (const int fd : fds) ::fcntl(fd, F_SETFD, 0);
}

#if BOOST_VERSION >= 108000

struct Detached {
  const std::vector<int>* fds;

  template <typename Launcher, typename Path>
  boost::system::error_code on_exec_setup(Launcher& /*launcher*/, const Path& /*program*/,
                                          const char* const*& /*argv*/) const {
    prepare_child(*fds);
    return {};
  }
};

void launch(const std::string& program, const std::vector<std::string>& arguments, const std::vector<int>& fds) {
  // The launcher has its context rebuild itself in the child, which is safe only for one that no thread is using.
  boost::asio::io_context context;
  boost::process::v2::posix::default_launcher launcher;
  const std::array<const char*, 2> environment{platform::supervisor_tag, nullptr};
  launcher.env = environment.data();
  launcher.fd_whitelist.insert(launcher.fd_whitelist.end(), fds.begin(), fds.end());
  // A process object kills its child when destroyed.
  launcher(context.get_executor(), program, arguments, Detached{&fds}).detach();
}

#else  // Boost before 1.80, as in Ubuntu 22.04, has only the first version of the library.

void launch(const std::string& program, const std::vector<std::string>& arguments, const std::vector<int>& fds) {
  namespace process = boost::process;
  const std::string tag = platform::supervisor_tag;
  process::environment environment;
  environment[tag.substr(0, tag.find('='))] = tag.substr(tag.find('=') + 1);
  const auto prepare = [&](auto& /*executor*/) { prepare_child(fds); };
  process::child(process::exe = program, process::args = arguments, environment,
                 process::extend::on_exec_setup = prepare)
      .detach();
}

#endif

}  // namespace

std::string spawn_detached(const std::string& program, const std::vector<std::string>& arguments,
                           const std::vector<int>& fds) {
  try {
    launch(program, arguments, fds);
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace trainctl::execution
