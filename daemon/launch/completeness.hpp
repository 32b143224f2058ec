// Whether a checkpoint was written to its end, as far as its format shows without loading it.
#pragma once

#include <string>

namespace trainctl::launch {

/// Knows zip (PyTorch, Keras, npz), safetensors, HDF5, pickle and JSON; any other file passes unless it is empty or
/// named as a temporary one. A folder passes if its files do, and it has `marker` where that is not empty.
bool is_complete(const std::string& path, const std::string& marker);

/// Whether the file has a format that `is_complete` knows, and was written to its end.
bool is_shown_whole(const std::string& file);

/// Whether a file of this name, in a checkpoint's folder, is likely to hold weights or the state of the training.
bool holds_state(const std::string& name);

}  // namespace trainctl::launch
