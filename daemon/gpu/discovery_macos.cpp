#include "gpu/discovery.hpp"
#include "os/system.hpp"

namespace trainctl::gpu {

os::GpuReport read_gpus(std::string_view /*token_variable*/, const std::string& /*root*/) {
  // Apple's chips name their GPU too. On an Intel Mac it is the machine's model that implies one.
  auto model = os::sysctl_text("machdep.cpu.brand_string");
  if (!model.starts_with("Apple")) model = os::sysctl_text("hw.model");
  // Metal comes with the system.
  return {.vendor = "apple",
          .driver = os::sysctl_text("kern.osversion"),
          .gpus = {{.id = "mps", .model = model, .total = os::host_memory(), .unified = true}}};
}

}  // namespace trainctl::gpu
