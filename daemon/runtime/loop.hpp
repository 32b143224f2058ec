#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "os/file.hpp"

namespace boost::asio {
class io_context;
}

namespace trainctl::runtime {

/// The one thread that owns the daemon's state. Every callback runs on it; it sleeps while nothing happens.
class Loop {
 public:
  using Task = std::function<void()>;

  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Until `stop`. An exception from a callback is logged, and the loop goes on.
  void run();
  void stop();

  void post(Task task);
  void after(Millis delay, Task task);

  /// Runs `work` on a thread of its own, so that one stuck disk holds up nothing else. Then `done` is called with a
  /// function, to be called once, that returns the result or throws what `work` threw.
  template <typename Work, typename Done>
  void offload(Work work, Done done) {
    using Result = std::invoke_result_t<Work>;
    // Shared, so that what `work` holds and returns is never copied on its way between the threads.
    struct Subprocess {
      Work work;
      Done done;
      std::optional<Result> result;
      std::exception_ptr error;
    };
    in_background([subprocess = std::make_shared<Subprocess>(Subprocess{std::move(work), std::move(done)})]() -> Task {
      try {
        subprocess->result.emplace(subprocess->work());
      } catch (...) {
        subprocess->error = std::current_exception();
      }
      return [subprocess] {
        subprocess->done([&]() -> Result {
          if (!subprocess->result) std::rethrow_exception(subprocess->error);
          return std::move(*subprocess->result);
        });
      };
    });
  }

  /// Hands `take` each byte that arrives, and nothing for the end of file, for as long as it returns true.
  void on_bytes(os::Fd fd, std::function<bool(std::optional<char>)> take);
  void on_signals(const std::vector<int>& signals, std::function<void(int)> handler);

  boost::asio::io_context& context();

 private:
  /// Runs `work` on another thread, and the task that it returns on this one.
  void in_background(const std::function<Task()>& work);

  struct State;
  std::shared_ptr<State> state_;
};

Time now();

}  // namespace trainctl::runtime
