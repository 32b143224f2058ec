// Where the values stand in config files that are not YAML or JSON. These readers pass over what they do not know, and
// judge nothing: that is left to the program whose file it is.
#pragma once

#include <string_view>
#include <vector>

#include "jobfile/yaml_values.hpp"

namespace trainctl::settings {

/// Empty for text that does not parse.
std::vector<jobfile::LocatedValue> locate_toml_values(std::string_view text);

/// Files with [sections]: INI and darknet's cfg. A list or a map in brackets is passed over.
std::vector<jobfile::LocatedValue> locate_ini_values(std::string_view text);

/// The values of a Caffe layer that is for the test phase alone get `test` in front of their path.
std::vector<jobfile::LocatedValue> locate_prototxt_values(std::string_view text);

/// Lines of `name = value` that are not indented. A product of whole numbers is worked out.
std::vector<jobfile::LocatedValue> locate_python_assignments(std::string_view text);

}  // namespace trainctl::settings
