#pragma once

#include <string>

#include "base/json.hpp"
#include "jobfile/node.hpp"

namespace trainctl::jobfile {

/// One YAML or JSON document, as people save it, with aliases and `<<` expanded and `{word}` read as that text.
/// Throws Invalid, also beyond 32 levels or 100,000 nodes.
Node parse_yaml(std::string text);

Node node_from_json(const Json& json);

}  // namespace trainctl::jobfile
