// The variables that decide which GPUs a job sees, and how much of them it may take.
#pragma once

#include "workspace/invocation.hpp"

namespace trainctl::workspace {

/// Whether the attempt must see no GPU: in CPU mode, or where there are cards and it was given none.
bool hides_gpus(const Spec& spec, const AttemptPlan& plan);

void set_device_variables(const Spec& spec, const settings::Survey& survey, const AttemptPlan& plan,
                          Environment& environment);

}  // namespace trainctl::workspace
