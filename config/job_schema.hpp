// The keys of a job file. Reading lays a document over an existing Spec, so defaults, file and `--set` share one path.
#pragma once

#include <vector>

#include "config/field.hpp"
#include "model/json.hpp"
#include "model/spec.hpp"

namespace trainctl::config {

/// The keys that settings.yaml may give defaults for.
std::vector<Field::Key> defaultable_keys(Spec& spec);

/// `workdir` is left as written.
void read_job(const Field& document, Spec& spec);

/// To a value of a sweep, which `read_job` has checked.
void set_setting(Spec& spec, Setting setting, const std::string& value);

/// A document that `read_job` reads back as `spec`, over any defaults.
Json job_document(const Spec& spec);

}  // namespace trainctl::config
