#pragma once

#include "model/json.hpp"
#include "supervisor/supervisor.hpp"

namespace trainctl::api {

/// The result of `gpu.list`: the last reading, joined with the jobs that have the cards.
Json gpu_view(supervisor::Supervisor& supervisor);

}  // namespace trainctl::api
