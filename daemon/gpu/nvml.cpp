#include "gpu/nvml.hpp"

#include <dlfcn.h>

namespace trainctl::gpu::nvml {
namespace {

void* load(const std::string& root) {
  const std::string name = "libnvidia-ml.so.1";
  void* handle = root.empty() ? ::dlopen(name.c_str(), RTLD_LAZY) : nullptr;
  // WSL mounts the host's driver here, and not every distribution tells the loader.
  return handle != nullptr ? handle : ::dlopen((root + "/usr/lib/wsl/lib/" + name).c_str(), RTLD_LAZY);
}

}  // namespace

Library::Library(const std::string& root) : handle_(load(root)) {}

void* Library::find(std::initializer_list<const char*> names) const {
  if (!loaded()) return nullptr;
  for (const char* symbol : names) {
    if (void* address = ::dlsym(handle_, symbol)) return address;
  }
  return nullptr;
}

ProcessCalls Library::find_process_calls(const std::string& symbol) const {
  return {find({(symbol + "_v3").c_str()}), find({(symbol + "_v2").c_str()}), find({symbol.c_str()})};
}

}  // namespace trainctl::gpu::nvml
