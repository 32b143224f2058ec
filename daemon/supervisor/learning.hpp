#pragma once

#include "store/store.hpp"

namespace trainctl::supervisor {

/// Stores the lesson of a job that has ended, or drops one that the job has shown to be needless.
void learn_from(const Job& job, store::Store& store);

}  // namespace trainctl::supervisor
