#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::executors {

/// Which attempt.
struct Handle {
  std::string folder;
  std::string token;
  std::string boot;
  bool on_slurm = false;
  Millis grace{0};  ///< What its processes have after the stop signal.
};

/// What sbatch is asked for. The amounts are for each node.
struct SlurmRequest {
  std::string name;
  std::int64_t nodes = 1;
  std::int64_t gpus = 0;
  std::optional<std::int64_t> cpus;
  std::optional<Bytes> memory;
  SlurmOptions options;
  std::vector<std::string> excluded;  ///< Host lists. They are given up if Slurm refuses the job without them.
  bool without_gpus = false;
  bool spreads_itself = false;  ///< Its command has an srun or an mpirun of its own.
};

struct Launch {
  std::vector<std::string> arguments;
  Environment environment;
  std::string workdir;
  std::map<std::string, std::string> traits;
  std::optional<Millis> timeout;
  std::optional<Bytes> memory;
  StopPolicy stop;
  Bytes log_limit = 0;
  bool use_cgroups = true;
  std::optional<Millis> stall_timeout;
  Millis silence_limit{0};
  std::vector<std::string> checkpoints;  ///< Globs. A new file among them breaks a silence.
  bool dumps_stacks = false;
  std::optional<SlurmRequest> slurm;
  bool more_follow = false;  ///< Other jobs are unfinished.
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

/// Runs attempts somewhere, in a way that outlives the daemon.
class Executor {
 public:
  /// Called once, from the loop.
  using Done = std::function<void(const Outcome&)>;
  struct Listener {
    Done done;
    std::function<void(Silence)> silence;  ///< Called with each change, until `done`.
    /// The same, with when it left Slurm's queue if it has.
    std::function<void(const SlurmJob&, std::optional<Time>)> slurm;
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
  /// Says that its outcome has been stored durably. Leaving this out costs only time.
  virtual void acknowledge(const Handle& /*handle*/) {}
  /// Drops whatever it has made ready for the next attempt.
  virtual void rest() {}
};

}  // namespace trainctl::executors
