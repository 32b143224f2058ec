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
  return {.causes = Turns{{10, {Cause::gpu_unsupported}}},
          .change = Change::for_gpu,
          .alters = "",
          .assumes = "the CPU computes the missing operators as the GPU would have",
          .devices = " mps ",
          .purpose = "when MPS lacks an operator",
          .obstacle = needs_gpu,
          .propose = propose_op_fallback,
          .words = "with some operators on the CPU",
          .learn = learns(&Settings::variables)};
}

}  // namespace trainctl::remedies
