#include "supervisor/learning.hpp"

#include "launch/identity.hpp"
#include "remedies/planner.hpp"
#include "remedies/setbacks.hpp"

namespace trainctl::supervisor {

void learn_from(const Job& job, store::Store& store) {
  if (job.state != State::succeeded) return;
  const auto command = launch::command_key(job.command, job.workdir);
  if (const auto settings = remedies::lesson_of(job); settings && !job.identity.empty()) {
    for (const auto& machine : job.machines)
      store.learn(command, {job.id, job.identity, machine, job.first, *settings});
  } else if ((job.fresh && job.attempts.size() == 1) || remedies::fatal_finding(job.attempts.front()) != nullptr) {
    for (const auto& machine : job.machines) store.unlearn(command, job.identity, machine);
  }
}

}  // namespace trainctl::supervisor
