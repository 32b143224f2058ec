#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

Proposal propose_op_fallback(const RetryFacts& facts, const Diagnosis& /*failure*/, Settings next) {
  const std::string variable = "PYTORCH_ENABLE_MPS_FALLBACK";
  if (value_in(facts.environment, variable) == "1" || next.variables.contains(variable))
    return refuse("it was already on");
  next.variables[variable] = "1";
  return {next, "the operators that MPS lacks run on the CPU, and the rest on the GPU"};
}

}  // namespace

Unit op_fallback_unit() {
  return {.causes = Turns{{Cause::gpu_unsupported, 10}},
          .change = Change::for_gpu,
          .alters = "",
          .purpose = [](const RetryFacts& /*facts*/) { return "when MPS lacks an operator"; },
          .obstacle = needs_gpu,
          .propose = propose_op_fallback,
          .words = [](const Settings& /*settings*/) { return "with some operators on the CPU"; },
          .learn =
              [](const Settings& last, Settings& lesson) {
                lesson.variables = last.variables;
                return true;
              }};
}

}  // namespace trainctl::remedies
