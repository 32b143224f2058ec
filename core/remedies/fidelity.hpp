// What may be claimed of a job's result. Nothing here touches a clock, a file or a process.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace trainctl::remedies {

/// What the attempts that the result rests on were seen to change: entries of `altered`, each with its words.
std::vector<Warning> found_alterations(const Job& job);

/// For a job that has succeeded, and whose `altered` and warnings are complete.
std::pair<Fidelity, Receipt> assess(const Job& job);

}  // namespace trainctl::remedies
