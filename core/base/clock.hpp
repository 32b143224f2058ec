#pragma once

#include "base/units.hpp"

namespace trainctl {

inline Time current_time() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

}  // namespace trainctl
