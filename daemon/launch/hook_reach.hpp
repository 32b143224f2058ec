// Whether the start-up hook can hand a program a changed file, and where a copy goes if it cannot.
#pragma once

#include <string>

#include "launch/invocation.hpp"

namespace trainctl::launch {

/// Whether the program looks as if a Python that loads the hook will read its files. May block on a slow disk.
bool is_likely_hooked(const Spec& spec, const settings::Survey& survey, const settings::Program& program);

/// A settings::CopyPlacer: where a changed copy of `document` goes, or "" if the hook will serve the changed text. What
/// earlier attempts have shown counts for more than `is_likely_hooked`.
std::string place_for_copy(const Spec& spec, const settings::Survey& survey, const workspace::AttemptPlan& plan,
                           const settings::Program& program, const settings::Document& document);

}  // namespace trainctl::launch
