#pragma once

#include "base/json.hpp"
#include "supervisor/supervisor.hpp"

namespace trainctl::rpc {

/// The result of `gpu.list`: the last reading, joined with the jobs that have the cards.
Json gpu_view(supervisor::Supervisor& supervisor);

}  // namespace trainctl::rpc
