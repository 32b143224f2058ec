#include <algorithm>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_library_path(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  const auto library = value_in(failure.details, "library");
  if (library.empty()) return refuse("the error names no library");
  if (!facts.library_folder) {
    return refuse(library + " is not under CUDA_HOME, the Python environment, or a usual CUDA folder");
  }
  const auto& folder = *facts.library_folder;
  const auto searched = split(value_in(facts.environment, "LD_LIBRARY_PATH"), ':');
  if (std::ranges::count(next.library_path, folder) > 0 ||
      (!library.ends_with(".dylib") && std::ranges::count(searched, folder) > 0)) {
    return refuse(folder + " was already on the loader's path");
  }
  next.library_path.push_back(folder);
  return {next, strf("{}, which has {}, is on the loader's path", folder, library)};
}

}  // namespace

Unit library_path_unit() {
  return {.causes = Turns{{10, {Cause::gpu_unavailable}}},
          .change = Change::for_any_device,
          .alters = "",
          .assumes = "",
          .devices = " cuda ",
          .purpose = "when a CUDA library is installed but not found",
          .obstacle = needs_gpu,
          .propose = propose_library_path,
          .words = "with a longer library path",
          .learn = learns(&Settings::library_path)};
}

}  // namespace trainctl::remedies
