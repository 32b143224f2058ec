#pragma once

#include <initializer_list>
#include <optional>

namespace trainctl::os {

/// Turns signals into something that poll() can wait for. One per process, for the rest of its life: the pipe is
/// never closed, or a late signal would raise SIGPIPE.
class SignalPipe {
 public:
  explicit SignalPipe(std::initializer_list<int> signals);

  [[nodiscard]] int fd() const { return read_end_; }
  /// The oldest signal that has not been taken yet. Never blocks.
  [[nodiscard]] std::optional<int> take() const;

 private:
  int read_end_ = -1;
};

}  // namespace trainctl::os
