// Who the processes on a GPU are. Only Linux's drivers list any.
#pragma once

#include <string_view>
#include <vector>

#include "platform/gpus.hpp"

namespace trainctl::platform {

/// Fills in `alive`, `name`, `user` and `token`.
void identify_processes(std::vector<Gpu>& gpus, std::string_view token_variable);

}  // namespace trainctl::platform
