#pragma once

#include "executors/executor.hpp"
#include "executors/kept_program.hpp"
#include "runtime/event_loop.hpp"

namespace trainctl::executors {

/// One for each row of executor_kinds().
Executors make_executors(runtime::EventLoop& loop, KeptProgram& shim, const std::string& state_folder);

}  // namespace trainctl::executors
