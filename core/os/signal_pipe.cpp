#include "os/signal_pipe.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/file.hpp"

namespace trainctl::os {
namespace {

volatile std::sig_atomic_t write_end = -1;

void note_signal(int signal) {
  const int saved = errno;
  const auto byte = static_cast<unsigned char>(signal);
  [[maybe_unused]] const auto written = ::write(write_end, &byte, 1);
  errno = saved;
}

}  // namespace

SignalPipe::SignalPipe(std::initializer_list<int> signals) {
  Pipe pipe = make_pipe();
  set_nonblocking(pipe.read.get());
  set_nonblocking(pipe.write.get());
  read_end_ = pipe.read.release();
  write_end = pipe.write.release();
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
  for (const int signal : signals) ::sigaction(signal, &action, nullptr);
}

std::optional<int> SignalPipe::take() const {
  unsigned char byte = 0;
  if (::read(read_end_, &byte, 1) != 1) return std::nullopt;
  return byte;
}

}  // namespace trainctl::os
