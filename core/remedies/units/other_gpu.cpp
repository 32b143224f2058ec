#include <algorithm>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {
namespace {

constexpr int most_moves = 3;

Proposal larger_card(const RetryFacts& facts, const Diagnosis& failure, Settings next) {
  // Under `gpu_memory` it is the cap that ran out, not the card.
  if (facts.spec.gpu_memory) return {};
  const auto present = std::ranges::min(facts.cards, {}, &Gpu::total).total;
  const auto needed =
      std::max(present + (present / 10), failure.number("requested").value_or(0) + failure.number("held").value_or(0));
  std::vector<Bytes> sizes;
  for (const auto* cards : {&facts.free_cards, &facts.cards}) {
    for (const auto& card : *cards) {
      if (card.total >= needed) sizes.push_back(card.total);
    }
  }
  if (sizes.size() < facts.cards.size()) return {};
  std::ranges::sort(sizes, std::greater());
  next.least_gpu_memory = sizes[facts.cards.size() - 1];
  if (!next.under(Remedy::other_gpu)) next.in_force.push_back(Remedy::other_gpu);
  return {next, strf("a free GPU with {}, in place of one with {}", format_size(sizes[facts.cards.size() - 1]),
                     format_size(present))};
}

Proposal propose_other_gpu(const RetryFacts& facts, const Diagnosis& failure, const Settings& failed) {
  if (facts.cards.empty() || failure.is_metal_fault()) return {};
  if (failure.cause != Cause::gpu_busy && failure.cause != Cause::gpu_fault) return larger_card(facts, failure, failed);
  // A fault that is not the hardware's gets one more try, here or there.
  const bool is_the_cards = failure.cause == Cause::gpu_busy || failure.is_hardware_fault();
  const auto tries = times_tried(facts, Remedy::other_gpu, failure.cause) +
                     (is_the_cards ? 0 : times_tried(facts, Remedy::retry, failure.cause));
  if (tries >= (is_the_cards ? most_moves : 1)) return {};
  if (facts.free_cards.empty()) return {.text = "no other GPU is free"};
  return {failed, "the same again, on another GPU"};
}

std::optional<std::string> placement_obstacle(const RetryFacts& facts) {
  const auto& executor = *facts.spec.executor;
  return executor.places_gpus ? strf("it is {} that chooses its GPUs", executor.title) : needs_gpu(facts);
}

}  // namespace

Unit other_gpu_unit() {
  return {.causes = Turns{{30, {Cause::gpu_reservation, Cause::gpu_oom, Cause::gpu_busy, Cause::gpu_fault}}},
          .change = Change::none,
          .alters = "",
          .assumes = "another model of GPU computes the same, up to rounding",
          .devices = " cuda ",
          .purpose = "when its GPU is busy, faulty or too small, and another is free",
          .obstacle = placement_obstacle,
          .propose = propose_other_gpu,
          .words = "on a larger GPU",
          .learn = learns(&Settings::least_gpu_memory)};
}

}  // namespace trainctl::remedies
