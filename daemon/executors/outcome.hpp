// Between an executor's terms and an attempt's files.
#pragma once

#include "attempt/folder.hpp"
#include "attempt/records.hpp"
#include "executors/executor.hpp"

namespace trainctl::executors {

Silence silence_in(const attempt::Folder& folder);

/// The outcome that the exit record tells.
Outcome recorded_outcome(const attempt::Folder& folder);
/// The outcome of an attempt that left no exit record.
Outcome cut_off_outcome(const attempt::Folder& folder);

/// Works out what became of a local attempt whose shim is gone or has written its record. If the shim was killed, this
/// kills what is left of the job and waits for it to die, so it belongs on a worker thread.
Outcome read_outcome(const Handle& handle);

}  // namespace trainctl::executors
