// The variables that decide which GPUs a job sees, and how much of them it may take.
#pragma once

#include "launch/invocation.hpp"

namespace trainctl::launch {

void set_device_variables(const Spec& spec, const settings::Survey& survey, const workspace::AttemptPlan& plan,
                          Environment& environment);

}  // namespace trainctl::launch
