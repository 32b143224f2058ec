// A value stays text in the script of the job's own shell, where trainctl quotes it. It cannot stay text where that
// script hands it to another interpreter, as `eval`, `ssh`, a nested `bash -c` and `python -c` do.
#pragma once

#include "job/spec.hpp"

namespace trainctl::settings {

/// Throws Error(bad_file) if a sweep's value, or the job's name, device or checkpoint, would be read as code.
void check_values_stay_text(const Spec& spec);

}  // namespace trainctl::settings
