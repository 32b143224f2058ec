// trainctl-gpus: prints a report on the GPUs. It is a program of its own, so that no driver is ever loaded into the
// daemon, and so that the client and the shim can do without the dynamic loader.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <exception>

#include "attempt/folder.hpp"
#include "gpu/discovery.hpp"
#include "os/file.hpp"

int main() {
  namespace os = trainctl::os;
  try {
    // What a driver prints, perhaps from a thread of its own, must not land inside the report.
    const os::Fd output(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    const auto report = trainctl::gpu::read_gpus(trainctl::attempt::token_variable).serialize();
    return os::write_all(output.get(), report) == report.size() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "trainctl-gpus: %s\n", error.what());
    return 1;
  }
}
