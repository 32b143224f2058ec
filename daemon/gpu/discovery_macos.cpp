#include <sys/sysctl.h>

#include <array>

#include "gpu/discovery.hpp"
#include "os/system.hpp"

namespace trainctl::gpu {
namespace {

std::string sysctl_text(const char* name) {
  std::array<char, 256> text{};
  std::size_t size = text.size() - 1;
  return ::sysctlbyname(name, text.data(), &size, nullptr, 0) == 0 ? text.data() : "";
}

}  // namespace

os::GpuReport read_gpus(std::string_view /*token_variable*/, const std::string& /*root*/) {
  // Apple's chips name their GPU too. On an Intel Mac it is the machine's model that implies one.
  auto model = sysctl_text("machdep.cpu.brand_string");
  if (!model.starts_with("Apple")) model = sysctl_text("hw.model");
  // Metal comes with the system.
  return {.vendor = "apple",
          .driver = sysctl_text("kern.osversion"),
          .gpus = {{.id = "mps", .model = model, .total = os::host_memory(), .unified = true}}};
}

}  // namespace trainctl::gpu
