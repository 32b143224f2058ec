#include "launch/library_search.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"
#include "os/process.hpp"

namespace trainctl::launch {
namespace {

/// Folders that have lib/ or lib64/ in them, the job's own first.
std::vector<std::string> installations(const Spec& spec, const Environment& environment, const std::string& root) {
  std::vector<std::string> found;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDNN_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    auto path = value_in(environment, name);
    while (path.ends_with('/')) path.pop_back();
    if (!path.empty()) found.push_back(path_from(spec.workdir, path));
  }
  const auto& first = spec.command.words.at(0);
  const auto program = spec.command.shell ? split(trim(first), ' ')[0] : first;
  for (const auto& name : {program, std::string("python"), std::string("python3"), std::string("nvcc")}) {
    if (const auto path = os::find_program(name, value_in(environment, "PATH"), spec.workdir)) {
      found.push_back(os::parent_of(os::parent_of(*path)));
    }
  }
  if (const auto home = value_in(environment, "HOME"); !home.empty()) found.push_back(home + "/.local");
  for (const char* pattern : {"usr/local/cuda", "usr/local/cuda-*", "opt/cuda*", "usr/lib/cuda", "usr/local/nvidia",
                              "usr/lib/wsl", "opt/nvidia/hpc_sdk/*/*/cuda/*", "Developer/NVIDIA/CUDA-*"}) {
    std::ranges::move(os::expand(root, pattern), std::back_inserter(found));
  }
  return found;
}

}  // namespace

std::optional<std::string> find_library_folder(const std::string& library, const Spec& spec,
                                               const Environment& environment, const std::string& root) {
  for (const auto& installation : installations(spec, environment, root)) {
    for (const char* pattern :
         {"lib64", "lib", "targets/*/lib", "extras/CUPTI/lib*", "lib/python*/*-packages/nvidia/*/lib",
          "lib/python*/*-packages/torch/lib", "lib/python*/*-packages/tensorrt_libs"}) {
      for (auto& folder : os::expand(installation, pattern)) {
        // The loader's path has no way to write its own separator.
        if (!contains(folder, ":") && os::exists(strf("{}/{}", folder, library))) return std::move(folder);
      }
    }
  }
  return std::nullopt;
}

}  // namespace trainctl::launch
