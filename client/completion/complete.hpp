// `trainctl __complete WORD... CURRENT`, which the shells' completion scripts call with the unquoted words so far.
#pragma once

#include "client/options.hpp"

namespace trainctl::client {

/// Takes the words from `options.command`. The first line printed says what belongs there: "files", "command" (a job's,
/// after `--`) or "words". Each further line is a word, a tab and its description; the shell picks those that match.
/// It starts no daemon, and gives up on one that does not answer.
int complete(const Options& options);

}  // namespace trainctl::client
