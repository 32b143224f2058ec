#include "launch/devices.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "settings/gpu_need.hpp"

namespace trainctl::launch {
namespace {

void hide_gpus(bool cpu_mode, Environment& environment) {
  // Empty, not -1, which some scripts take for the number of a GPU.
  for (const char* name : device_variables) environment[name] = "";
  environment["JAX_PLATFORMS"] = "cpu";
  environment["JAX_PLATFORM_NAME"] = "cpu";
  if (!cpu_mode) return;
  environment["ACCELERATE_USE_CPU"] = "true";
  environment["DS_ACCELERATOR"] = "cpu";
  environment["TURI_NUM_GPUS"] = "0";
}

void name_cards(const settings::Survey& survey, const workspace::AttemptPlan& plan, Environment& environment) {
  const bool needs_indices = std::ranges::any_of(survey.programs, [](const settings::Program& program) {
    return std::ranges::any_of(program.launchers,
                               [](const settings::Stage& stage) { return stage.launcher->needs_indices; });
  });
  const bool names_its_own = !settings::devices_in_command(survey).empty();
  std::vector<std::string> names;
  names.reserve(plan.cards.size());
  for (const auto& card : plan.cards) names.push_back(needs_indices ? std::to_string(card.index) : card.id);
  if (plan.vendor == "nvidia") {
    environment["CUDA_VISIBLE_DEVICES"] = join(names, ",");
    // Or else CUDA would count the cards in another order than NVML.
    if (needs_indices || names_its_own) environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  } else if (plan.vendor == "amd" && !names_its_own) {
    for (const char* name : device_variables) environment.erase(name);
    environment["ROCR_VISIBLE_DEVICES"] = join(names, ",");
  }
}

void cap_memory(Bytes cap, const std::vector<Gpu>& cards, Environment& environment) {
  environment["TRAINCTL_GPU_MEMORY"] = std::to_string(cap);
  if (cards.empty()) return;
  const auto share_of = [&](const Gpu& card) {
    return std::min(static_cast<double>(cap) / static_cast<double>(card.total), 1.0);
  };
  environment["TRAINCTL_GPU_FRACTION"] = strf("{:.6f}", share_of(std::ranges::min(cards, {}, &Gpu::total)));
  // JAX has one share for all its cards, under one of two names; setting both is an error.
  auto& own = environment[environment.contains("XLA_CLIENT_MEM_FRACTION") ? "XLA_CLIENT_MEM_FRACTION"
                                                                          : "XLA_PYTHON_CLIENT_MEM_FRACTION"];
  const auto share = share_of(std::ranges::max(cards, {}, &Gpu::total));
  if (const auto asked = std::strtod(own.c_str(), nullptr); asked <= 0 || asked > share) own = strf("{:.6f}", share);
}

}  // namespace

void set_device_variables(const Spec& spec, const settings::Survey& survey, const workspace::AttemptPlan& plan,
                          Environment& environment) {
  if (workspace::hides_gpus(spec, plan)) {
    hide_gpus(plan.settings.cpu_mode, environment);
    return;
  }
  if (!plan.cards.empty()) name_cards(survey, plan, environment);
  if (spec.gpu_memory) cap_memory(*spec.gpu_memory, plan.cards, environment);
}

}  // namespace trainctl::launch
