// Whether a checkpoint was written to its end, as far as its format shows without loading it.
#pragma once

#include <string>

namespace trainctl::workspace {

/// Knows zip (PyTorch, Keras, npz), safetensors, HDF5, pickle and JSON; any other file passes unless it is empty or
/// named as a temporary one. A folder passes if its files do, and it has `marker` where that is not empty.
bool is_complete(const std::string& path, const std::string& marker);

}  // namespace trainctl::workspace
