#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_memory_growth(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  if (next.memory_growth) return refuse("it was already on");
  const bool is_jax = failure.details.contains("jax");
  const std::string variable = is_jax ? "XLA_PYTHON_CLIENT_PREALLOCATE" : "TF_FORCE_GPU_ALLOW_GROWTH";
  if (failure.details.contains("old_tensorflow")) {
    if (facts.spec.hook == Hook::off)
      return refuse("this TensorFlow needs the start-up hook for it; remove `hook: false`");
  } else if (value_in(facts.environment, variable) == memory_growth_variables().at(variable)) {
    return refuse(variable + " had already turned it on");
  }
  next.memory_growth = true;
  return {next, "the framework takes GPU memory as it needs it, not all at the start"};
}

}  // namespace

Unit memory_growth_unit() {
  return {.causes = Turns{{10, {Cause::gpu_reservation}}},
          .change = Change::for_gpu,
          .alters = "",
          .assumes = "",
          .devices = " cuda ",
          .purpose = "when TensorFlow or JAX reserves the whole GPU",
          .obstacle = needs_gpu,
          .propose = propose_memory_growth,
          .words = "with memory growth",
          .learn = learns(&Settings::memory_growth),
          .hook_task = "memory_growth"};
}

}  // namespace trainctl::remedies
