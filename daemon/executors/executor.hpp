#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "attempt/records.hpp"
#include "job/job.hpp"

namespace trainctl::executors {

/// Names an attempt to its executor.
struct Handle {
  std::string folder;
  std::string token;
  std::string boot;
  Millis grace{0};  ///< What its processes have after the stop signal.
};

struct Launch {
  attempt::LaunchRecord record;  ///< What the shim is to run.
  Spec spec;                     ///< For the resources and options that a queue is asked for.
  bool cpu_mode = false;
  bool spreads_itself = false;            ///< Its command starts its own processes on the other nodes.
  std::vector<std::string> faulty_nodes;  ///< Host lists to avoid, if the job can run without them.
};

/// What an attempt has been doing since its last output or checkpoint, if that is `silence_limit` ago.
enum class Silence : std::uint8_t { none, busy, idle };

struct Outcome {
  enum class Kind : std::uint8_t {
    ended,          ///< No process of the attempt is left. It may have been lost: see `exit.by`.
    never_started,  ///< Certainly not, so starting it now is safe.
    unreadable,     ///< It may have ended in any way; `problem` says what stands in the way of knowing.
  };

  Kind kind = Kind::ended;
  Exit exit;
  Time ended;
  std::vector<Warning> warnings;
  std::string problem;
  bool met_shortage = false;  ///< It never started, or is unreadable, for a reason that is likely to pass.
};

/// Runs attempts somewhere, in a way that outlives the daemon. By the time that it reports an end, the attempt's log
/// must be in the attempt's folder. What others may know of it is its ExecutorKind.
class Executor {
 public:
  /// Called once, from the loop.
  using Done = std::function<void(const Outcome&)>;
  struct Listener {
    Done done;
    std::function<void(Silence)> silence;  ///< Called with each change, until `done`.
    /// For an executor with a queue: called with each change there, and with when the attempt began, if it has.
    std::function<void(const QueueEntry&, std::optional<Time>)> queue_entry;
  };

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Throws std::system_error only if nothing was started.
  virtual void start(const Handle& handle, const Launch& launch, Listener listener) = 0;
  /// Takes over an attempt that an earlier daemon had decided to start, in whatever state it is.
  /// Returns whether it is over already, so that `done` is about to be called.
  virtual bool adopt(const Handle& handle, Listener listener) = 0;
  /// Asks for the attempt to end. Safe to repeat, and harmless once it has.
  virtual void stop(const Handle& handle, Urgency urgency) = 0;
  /// Asks for it to end as stalled, if it is still silent and idle.
  virtual void end_if_idle(const Handle& handle) = 0;
  /// Keeps an attempt that waits in another queue from beginning, or lets it. Safe to repeat.
  virtual void hold(const Handle& /*handle*/, bool /*is_held*/) {}
  /// What `device: auto` means for this job, where trainctl has discovered no GPU for it.
  [[nodiscard]] virtual std::string default_device(const Spec& spec) const = 0;
};

/// By the names of their kinds.
using Executors = std::map<std::string, std::unique_ptr<Executor>>;

}  // namespace trainctl::executors
