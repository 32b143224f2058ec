#include <cstdlib>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

struct AllocatorChange {
  Environment variables;
  std::string reason;
};

double number_in(const Environment& environment, const std::string& name, double fallback) {
  const auto text = value_in(environment, name);
  return text.empty() ? fallback : std::strtod(text.c_str(), nullptr);
}

std::optional<AllocatorChange> against_fragmentation(const Diagnosis& failure, const Environment& environment) {
  const auto unused = failure.number("unused").value_or(0);
  const auto requested = failure.number("requested");
  const auto total = failure.number("total");
  const auto option = value_in(failure.details, "allocator_option");
  if (!requested || !total || option.empty() || unused < *requested || unused < *total / 10) return std::nullopt;

  // PyTorch reads only the first of these that is set. Some versions ignore the last, so it is never the one to write.
  std::string variable = "PYTORCH_CUDA_ALLOC_CONF";
  if (!environment.contains(variable) && environment.contains("PYTORCH_HIP_ALLOC_CONF"))
    variable = "PYTORCH_HIP_ALLOC_CONF";
  auto options = value_in(environment, environment.contains(variable) ? variable : "PYTORCH_ALLOC_CONF");
  if (contains(options, option) || contains(options, "cudaMallocAsync")) return std::nullopt;
  options += strf("{}{}:{}", options.empty() ? "" : ",", option, option == "expandable_segments" ? "True" : "128");
  return AllocatorChange{{{variable, options}}, strf("{} was reserved but unusable", format_size(unused))};
}

/// Only back up to the default: lifting the cap altogether can bring a Mac down.
std::optional<AllocatorChange> raise_mps_cap(const Environment& environment) {
  constexpr double usual = 1.7;
  const double ratio = number_in(environment, "PYTORCH_MPS_HIGH_WATERMARK_RATIO", usual);
  if (ratio <= 0 || ratio >= usual) return std::nullopt;
  return AllocatorChange{{{"PYTORCH_MPS_HIGH_WATERMARK_RATIO", "1.7"}, {"PYTORCH_MPS_LOW_WATERMARK_RATIO", "1.4"}},
                         strf("MPS was capped at a ratio of {}", ratio)};
}

std::optional<AllocatorChange> raise_jax_cap(const Environment& environment) {
  // Setting both its old name and its new one is an error.
  const std::string variable =
      environment.contains("XLA_CLIENT_MEM_FRACTION") ? "XLA_CLIENT_MEM_FRACTION" : "XLA_PYTHON_CLIENT_MEM_FRACTION";
  const double fraction = number_in(environment, variable, 0.75);
  if (fraction >= 0.9 || value_in(environment, "XLA_PYTHON_CLIENT_ALLOCATOR") == "platform") return std::nullopt;
  return AllocatorChange{{{variable, "0.95"}}, strf("JAX was capped at {:.0f}% of the GPU", fraction * 100)};
}

/// Empty unless the failure shows fragmentation or a low cap that `environment` does not already deal with.
std::optional<AllocatorChange> tune_allocator(const Diagnosis& failure, const Environment& environment) {
  if (value_in(failure.details, "allocator") == "MPS") return raise_mps_cap(environment);
  // A larger share for JAX is no help where it is the libraries outside its pool that lack room.
  if (failure.details.contains("jax"))
    return failure.cause == Cause::gpu_oom ? raise_jax_cap(environment) : std::nullopt;
  return against_fragmentation(failure, environment);
}

Proposal propose_allocator(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  // JAX's share of the card is what holds it to `gpu_memory`.
  if (facts.spec.gpu_memory && failure.details.contains("jax")) return {};
  auto environment = next.variables;
  environment.insert(facts.environment.begin(), facts.environment.end());
  const auto change = tune_allocator(failure, environment);
  if (!change) return {};
  std::vector<std::string> assignments;
  for (const auto& [name, value] : change->variables) {
    next.variables[name] = value;
    assignments.push_back(strf("{}={}", name, value));
  }
  return {next, strf("{}, since {}", join(assignments, " and "), change->reason)};
}

}  // namespace

Unit allocator_unit() {
  return {.causes = Turns{{20, {Cause::gpu_reservation, Cause::gpu_oom}}, {50, {Cause::gpu_busy}}},
          .change = Change::for_gpu,
          .alters = "",
          .assumes = "",
          .devices = " cuda mps ",
          .purpose = "when GPU memory is fragmented, or capped low",
          .obstacle = needs_gpu,
          .propose = propose_allocator,
          .words = "with other allocator settings",
          .learn = learns(&Settings::variables)};
}

}  // namespace trainctl::remedies
