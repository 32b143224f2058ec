// The job file's `slurm` key.
#pragma once

#include "base/json.hpp"
#include "job/spec.hpp"
#include "jobfile/field.hpp"

namespace trainctl::jobfile {

/// Lays the keys that are given over those that were there. An unset value clears a key, or the whole.
void read_slurm(const Field& field, QueueOptions& slurm);

/// A value that `read_slurm` reads back as `slurm`, whatever it is laid over.
Json slurm_document(const QueueOptions& slurm);

}  // namespace trainctl::jobfile
