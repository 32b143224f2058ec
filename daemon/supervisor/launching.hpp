// From a job's record to what an executor needs.
#pragma once

#include <string>

#include "config/settings_file.hpp"
#include "execution/executor.hpp"
#include "platform/paths.hpp"
#include "supervisor/transitions.hpp"

namespace trainctl::supervisor {

std::string new_token();

std::string folder_of(const platform::Paths& paths, JobId job);
execution::Handle handle_of(const platform::Paths& paths, JobId job, const Attempt& attempt);
std::string log_of(const platform::Paths& paths, JobId job, const Attempt& attempt);

/// What `device: auto` means where no GPU was discovered.
std::string default_device_for(const Spec& spec);

/// What the daemon knows that bears on an attempt.
struct Knowledge {
  config::SettingsFile settings;
  Inventory inventory;
  std::vector<Lesson> lessons;       ///< Of the same command, where one may apply.
  std::vector<std::string> running;  ///< The folders of the other jobs' attempts that have not been examined.
};

struct Preparation {
  std::optional<Lesson> lesson;  ///< If one applies, the job must be placed again, and the rest is empty.
  Setup setup;
  execution::Launch launch;
};

/// For the job's last attempt: finds its knobs and its checkpoint, and writes the files and the hook that it needs.
/// It touches files and no shared state, so it belongs on a worker thread. It can be done again.
Preparation prepare_attempt(const platform::Paths& paths, const Knowledge& knowledge, const Job& job, const Spec& spec,
                            const Submitter& original);

}  // namespace trainctl::supervisor
