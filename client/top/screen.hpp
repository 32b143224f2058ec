// The whole terminal, through curses. One per process, used from one thread.
#pragma once

#include <cstdint>
#include <vector>

#include "base/units.hpp"
#include "client/line.hpp"
#include "os/signal_pipe.hpp"

namespace trainctl::client {

struct Size {
  std::size_t rows = 0;
  std::size_t columns = 0;
};

struct Frame {
  std::vector<Line> lines;            ///< From the top.
  std::vector<std::size_t> inverted;  ///< The lines that are drawn as a bar across the screen.
};

/// Keys are their characters, or one of these.
namespace key {
inline constexpr int enter = '\n';
inline constexpr int escape = 27;
inline constexpr int up = -2;
inline constexpr int down = -3;
inline constexpr int page_up = -4;
inline constexpr int page_down = -5;
inline constexpr int home = -6;
inline constexpr int end = -7;
}  // namespace key

struct Input {
  std::vector<int> keys;
  int signal = 0;  ///< One that asks the program to end; SIGHUP also if the terminal has gone.
};

class Screen {
 public:
  /// Throws Error(usage) unless stdin and stdout are a terminal that can show a full screen.
  static void require_terminal();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  /// Leaves the terminal as it was found. So does a crash.
  ~Screen();

  [[nodiscard]] Size size() const;
  void draw(const Frame& frame) const;

  /// Until a key, a signal, `timeout`, or until `other` can be read. Sees to resizing and suspending.
  Input wait(int other, Millis timeout);

 private:
  os::SignalPipe signals_;
  bool has_colour_ = false;
};

}  // namespace trainctl::client
