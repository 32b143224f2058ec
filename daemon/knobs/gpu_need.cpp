#include "knobs/gpu_need.hpp"

#include "model/text.hpp"

namespace trainctl::knobs {

Environment devices_in_command(const Survey& survey) {
  Environment devices;
  const auto add = [&](const std::string& name, const std::string& list) {
    auto& all = devices[name];
    if (!list.empty() && list != all) all += (all.empty() ? "" : ",") + list;
  };
  for (const auto& program : survey.programs) {
    auto own = program.call.devices;
    for (const auto& stage : program.launchers) {
      for (const auto& flag : stage.flags) {
        if (is_device_variable(flag.spelling) && flag.literal) own[flag.spelling] = flag.value;
      }
    }
    for (const auto& [name, list] : own) add(name, list);
  }
  return devices;
}

GpuNeed gpu_need(const Spec& spec, const Survey& survey) {
  GpuNeed need{.count = spec.gpus.value_or(survey.processes == 0 ? GpuNeed::all : survey.processes),
               .visible = devices_in_command(survey)};
  if (!need.visible.empty() && spec.gpus != 0) need.count = GpuNeed::all;
  for (const auto& [name, value] : survey.surroundings.environment) {
    if (is_device_variable(name)) need.visible.emplace(name, value);
  }
  return need;
}

}  // namespace trainctl::knobs
