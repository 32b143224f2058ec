// A notebook's parameters. Each value is kept as JSON text, in the one form that JSON's writer gives it.
#pragma once

#include <map>
#include <string>

#include "base/json.hpp"
#include "jobfile/field.hpp"
#include "jobfile/placeholders.hpp"

namespace trainctl::jobfile {

using Parameters = std::map<std::string, std::string>;

/// Lays the field's values over `parameters`, with the types that YAML gives them.
void read_parameters(const Field& field, Parameters& parameters);
Json parameters_document(const Parameters& parameters);

/// The JSON of what this text means in YAML without quotes: `1e-4` is a number, and `007` is text.
std::string typed_value(const std::string& text);
std::string text_value(const std::string& text);

/// What replaces a placeholder in `text`, which is the value of `key`.
using ValueAt = std::function<std::string(const std::string& key, std::string_view text, const Placeholder&)>;

/// Replaces the placeholders of these `names`. A string that is nothing but a placeholder in `typed` takes the type of
/// its value.
std::string fill_parameter(const std::string& key, const std::string& json, const Names& names, const Names& typed,
                           const ValueAt& value_at);

std::string python_literal(const std::string& json);

}  // namespace trainctl::jobfile
