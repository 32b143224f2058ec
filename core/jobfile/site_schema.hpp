// The job file's keys that say where a job runs and who hears of it: `notify` and `slurm`.
#pragma once

#include "base/json.hpp"
#include "job/spec.hpp"
#include "jobfile/field.hpp"

namespace trainctl::jobfile {

/// Each lays the keys that are given over those that were there. An unset value clears a key, or the whole.
void read_notify(const Field& field, NotifyPolicy& notify);
void read_slurm(const Field& field, SlurmOptions& slurm);

/// What those read back as, whatever they are laid over.
Json notify_document(const NotifyPolicy& notify);
Json slurm_document(const SlurmOptions& slurm);

}  // namespace trainctl::jobfile
