#pragma once

#include "settings/program.hpp"

namespace trainctl::settings {

/// Sees through a call's launchers and interpreter. Fills in `launchers`, `name` and `is_python`, and returns the place
/// of the word that names the program.
std::size_t unwrap(Program& program, const KnobTable& table);

/// The number of devices in "4", "0,1", "[0, 1]" or "localhost:2,3"; nothing for a word such as "auto".
std::optional<std::int64_t> count_devices(const Entry& entry);

}  // namespace trainctl::settings
