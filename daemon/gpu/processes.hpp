// Who the processes on a GPU are. Only Linux's drivers list any.
#pragma once

#include <string_view>
#include <vector>

#include "os/gpus.hpp"

namespace trainctl::gpu {

/// Fills in `alive`, `name`, `user` and `token`.
void identify_processes(std::vector<os::Gpu>& gpus, std::string_view token_variable);

}  // namespace trainctl::gpu
