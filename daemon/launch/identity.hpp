// What makes two submissions the same job, so that the later can start with the settings that the earlier came to.
// Databases hold these fingerprints, so what goes into them must never change.
#pragma once

#include <string>

#include "settings/survey.hpp"

namespace trainctl::launch {

/// A fingerprint of the command and its folder. It needs no file, and narrows the search for lessons.
std::string command_key(const std::string& command, const std::string& workdir);

/// A fingerprint of the job's settings, the contents of its scripts and config files, and its Python's packages.
/// May block on a slow disk.
std::string identity_of(const Spec& spec, const settings::Survey& survey);

/// A fingerprint of the cards' models, the driver's version and the system's version.
std::string machine_key(const std::vector<Gpu>& cards, const std::string& driver);

}  // namespace trainctl::launch
