#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "executors/executor.hpp"
#include "executors/kept_program.hpp"
#include "executors/slurm/commands.hpp"
#include "runtime/loop.hpp"

namespace trainctl::executors {

/// Runs each attempt as a Slurm job, whose batch script is a shim. It learns most from the attempt's files, and the
/// rest from one query for all jobs. Submitting, looking at files, asking and cancelling each have at most one worker,
/// so that a controller which does not answer holds up only what needs it.
class SlurmExecutor : public Executor {
 public:
  SlurmExecutor(runtime::Loop& loop, KeptProgram& shim, std::string state_folder);

  void start(const Handle& handle, const Launch& launch, Listener listener) override;
  bool adopt(const Handle& handle, Listener listener) override;
  void stop(const Handle& handle, Urgency urgency) override;
  void hold(const Handle& handle, bool is_held) override;
  void end_if_idle(const Handle& handle) override;
  [[nodiscard]] std::string default_device(const Spec& spec) const override;

 private:
  using Clock = std::chrono::steady_clock;

  struct Followed {
    Handle handle;
    Listener listener;
    std::optional<Launch> launch;  ///< Until Slurm has it.
    QueueEntry job;
    std::string cluster;
    Clock::time_point known_since;  ///< An answer to an earlier query need not list it.
    bool has_reason = false;        ///< Slurm has said why it waits.
    bool may_not_fit = false;
    slurm::Traces traces;
    std::optional<slurm::Listed> end;
    Clock::time_point changed_at;  ///< When its record or its end was first seen.
    std::string requests;          ///< Not yet left for the shim.
    std::optional<Clock::time_point> cancel_at;
    bool is_stopping = false;
    bool is_held = false;
  };

  struct Cluster {
    Environment environment;
    std::optional<Clock::time_point> asked_at;
    bool is_asking = false;
    bool is_cancelling = false;
    bool may_have_strays = false;  ///< Held jobs that a failed or interrupted sbatch left behind.
    std::set<std::int64_t> strays;
  };

  void follow(const Handle& handle, Listener listener, std::optional<Launch> launch);
  void hand_over_next();
  void on_handed_over(const std::string& token, const slurm::HandOver& result);
  void look_soon(Millis delay);
  void look();
  void on_traces(Followed& attempt, slurm::Traces traces, bool had_ended);
  void ask_if_due(const std::string& name);
  void on_answer(const std::string& name, const std::vector<slurm::Listed>& jobs, Clock::time_point asked_at);
  void cancel_if_due(const std::string& name);
  void tell(Followed& attempt, QueueEntry job);
  void conclude(const std::string& token);
  void finish(const std::string& token, const Outcome& outcome);

  runtime::Loop* loop_;
  KeptProgram* shim_;
  std::string state_folder_;
  std::map<std::string, Followed> attempts_;  ///< By their tokens.
  std::map<std::string, Cluster> clusters_;
  std::deque<std::string> to_hand_over_;
  std::deque<std::string> put_off_;  ///< These wait out each pause, and hold up no other.
  std::string in_hand_;
  bool is_pausing_ = false;
  Millis pause_{0};
  bool is_looking_ = false;
  std::optional<Clock::time_point> next_look_;
  Clock::time_point last_news_;
};

}  // namespace trainctl::executors
