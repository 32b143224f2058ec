// An attempt's cause, from its log and from what the observer saw behind a redirection or a script that went on.
#pragma once

#include <string>

#include "diagnose/diagnose.hpp"
#include "launch/observed.hpp"

namespace trainctl::supervisor {

/// `log` is the end of the attempt's log. May block on a slow disk.
Diagnosis find_cause(const std::string& attempt_folder, const std::string& log, const Exit& exit,
                     const launch::Observed& observed, const diagnose::DiagnosisContext& context);

}  // namespace trainctl::supervisor
