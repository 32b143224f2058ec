// Slurm's commands, and an attempt's files on the shared disk. All of these block, and belong on a worker thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executors/slurm/answers.hpp"

namespace trainctl::executors::slurm {

struct HandOver {
  enum class Kind : std::uint8_t {
    done,
    later,          ///< To be done again, for the reason in `words`.
    refused,        ///< For good.
    never_started,  ///< Slurm has no job that may run it, and there is no launch to give it.
  };

  Kind kind = Kind::done;
  std::optional<std::int64_t> id;
  std::string words;
  Environment environment;    ///< For Slurm's commands. Empty if the attempt never came near Slurm.
  std::string cluster;        ///< The same for all environments that lead to one cluster.
  bool was_released = false;  ///< Before this try.
};

struct HandOverOptions {
  bool keep_held = false;
  bool check_fit = false;   ///< Cancel it, as refused, if sbatch says that no nodes can ever run it.
  bool hold_again = false;  ///< If it has been released, and has not begun.
};

/// Takes the attempt from wherever an earlier try left it: submits it held, commits its id, and releases it unless
/// `keep_held`. The shim runs only under the committed id, so a second job that a crash leaves behind does nothing.
HandOver hand_over(const Handle& handle, const std::optional<Launch>& launch, const std::string& shim,
                   HandOverOptions options);

struct Answer {
  std::optional<std::vector<Listed>> jobs;  ///< All of this user's; empty if Slurm did not say.
  std::string problem;
};
Answer query(const Environment& environment);

/// Returns whether Slurm was reached.
bool cancel(const Environment& environment, const std::vector<std::int64_t>& ids);

/// Those of a host list that Slurm has taken out of service.
std::string nodes_down_among(const Environment& environment, const std::string& nodes);

/// Leaves requests for the shim, which reads them as it starts and about twice a second after.
void leave_requests(const Handle& handle, std::string_view requests);

Traces read_traces(const Handle& handle, bool has_ended);

/// Once the attempt counts as over. Should its shim live on, as on a node that Slurm has only lost touch with, it ends.
void fence(const Handle& handle);

}  // namespace trainctl::executors::slurm
