// The job file's `notify` key.
#pragma once

#include "base/json.hpp"
#include "job/spec.hpp"
#include "jobfile/field.hpp"

namespace trainctl::jobfile {

/// Lays the keys that are given over those that were there. An unset value clears a key, or the whole.
void read_notify(const Field& field, NotifyPolicy& notify);

/// A value that `read_notify` reads back as `notify`, whatever it is laid over.
Json notify_document(const NotifyPolicy& notify);

}  // namespace trainctl::jobfile
