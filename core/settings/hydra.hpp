#pragma once

#include <string>

#include "settings/document.hpp"

namespace trainctl::settings {

/// The configuration that Hydra composes for a script: its primary file and the groups in its defaults list, as
/// `flags` choose them. Each key is spelled as an override names it. Empty if the files cannot be found, or only the
/// run can tell which they are.
Entries hydra_defaults(const File& script, const Entries& flags, const std::string& folder, const FileReader& read);

}  // namespace trainctl::settings
