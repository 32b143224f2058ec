// The whole terminal, through curses. One per process, used from one thread.
#pragma once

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

/// A key is its character. Up, Down, PgDn, Home, End and Enter arrive as the characters that do the same: k, j, space,
/// g, G and e.
inline constexpr int escape_key = 27;
inline constexpr int page_up_key = -2;

struct Input {
  std::vector<int> keys;
  int signal = 0;  ///< A signal that asks the program to end; SIGHUP also if the terminal has gone.
};

class Screen {
 public:
  /// Throws Error(usage) for a terminal that cannot show a full screen.
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  /// Leaves the terminal as it was found. So does a crash.
  ~Screen();

  [[nodiscard]] Size size() const;
  void draw(const Frame& frame) const;

  /// Waits until a key, a signal, `timeout`, or until `other` can be read. Handles resizing and suspending.
  Input wait(int other, Millis timeout);

 private:
  os::SignalPipe signals_;
  bool has_colour_ = false;
};

}  // namespace trainctl::client
