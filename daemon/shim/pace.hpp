#pragma once

#include <fcntl.h>

#include <chrono>
#include <cstddef>
#include <thread>

namespace trainctl::shim {

/// Keeps a flood of output from being slowed by its reader: waking the shim for each write would cost the job more
/// than the write. So the pipe is widened, and the shim lets it fill for a moment. An ordinary job meets none of this.
class Pace {
 public:
  void after_reading([[maybe_unused]] int pipe, std::size_t bytes, bool has_more) {
    const auto now = std::chrono::steady_clock::now();
    if (now - window_start_ > window) {
      is_flooding_ = in_window_ >= flood && now - window_start_ < 2 * window;
      window_start_ = now;
      in_window_ = 0;
#ifdef F_SETPIPE_SZ
      if (is_flooding_ && !is_wide_) is_wide_ = ::fcntl(pipe, F_SETPIPE_SZ, wide_pipe) >= wide_pipe;
#endif
    }
    in_window_ += bytes;
    if (is_flooding_ && is_wide_ && !has_more) std::this_thread::sleep_for(pause);
  }

 private:
  static constexpr std::chrono::milliseconds window{5};
  static constexpr std::size_t flood = std::size_t{64} * 1024;
  static constexpr int wide_pipe = 1 << 20;
  static constexpr std::chrono::microseconds pause{150};

  std::chrono::steady_clock::time_point window_start_;
  std::size_t in_window_ = 0;
  bool is_flooding_ = false;
  bool is_wide_ = false;
};

}  // namespace trainctl::shim
