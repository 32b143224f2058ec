#pragma once

#include <optional>
#include <vector>

#include "os/file.hpp"
#include "runtime/loop.hpp"

namespace boost::asio {
class io_context;
}

namespace trainctl::runtime {

/// The loop on Asio and the system's clocks. It sleeps while nothing happens.
class EventLoop final : public Loop {
 public:
  EventLoop();

  /// Until `stop`. An exception from a callback is logged, and the loop goes on.
  void run();
  void stop();

  [[nodiscard]] Time now() const override { return current_time(); }
  [[nodiscard]] Instant steady_now() const override { return std::chrono::steady_clock::now(); }
  void post(Task task) override;
  void after(Millis delay, Task task) override;

  /// Hands `take` each byte that arrives, and nothing for the end of file, for as long as it returns true.
  void on_bytes(os::Fd fd, std::function<bool(std::optional<char>)> take);
  void on_signals(const std::vector<int>& signals, std::function<void(int)> handler);
  boost::asio::io_context& context() { return *context_; }

 private:
  void in_background(Task work, Task then) override;

  std::shared_ptr<boost::asio::io_context> context_;  ///< Shared with the workers, which may outlive the loop.
};

}  // namespace trainctl::runtime
