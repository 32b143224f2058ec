// The keys of a job file. Reading lays a document over an existing Spec, so defaults, file and `--set` share one path.
#pragma once

#include <vector>

#include "base/json.hpp"
#include "job/spec.hpp"
#include "jobfile/field.hpp"

namespace trainctl::jobfile {

/// The keys that settings.yaml may give defaults for.
std::vector<Field::Key> defaultable_keys(Spec& spec);

/// Paths are left as written.
void read_job(const Field& document, Spec& spec);

/// Gives the setting a value from a sweep, which `read_job` has checked.
void set_setting(Spec& spec, Setting setting, const std::string& value);

/// A number for a count, and otherwise the text.
Json value_as_json(Setting setting, const std::string& text);

/// A document that `read_job` reads back as `spec`, over any defaults. A notebook stands for its job's command.
Json job_document(const Spec& spec);

/// A list of texts, one text, or nothing.
std::vector<std::string> read_texts(const Field& field);
/// A list, or one string of words.
std::vector<std::string> read_arguments(const Field& field);

}  // namespace trainctl::jobfile
