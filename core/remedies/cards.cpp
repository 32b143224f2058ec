#include "remedies/cards.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace trainctl::remedies {
namespace {

constexpr int most_waits = 3;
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

}  // namespace

Proposal other_gpu(const RetryFacts& facts, const Diagnosis& failure, const Settings& failed) {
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

Proposal wait_for_card(const RetryFacts& facts, const Settings& failed) {
  const auto done = times_tried(facts, Remedy::wait, Cause::gpu_busy);
  if (done >= most_waits) return {.text = strf("the GPU was still busy after {} waits", done)};
  const auto delay = backoff(facts, done);
  return {failed,
          strf("the same again in {}{}", format_duration(delay),
               facts.cards.empty() ? ", in case the GPU is free by then" : ", or later if no GPU is free by then"),
          delay};
}

std::optional<Millis> patience_after(const RetryFacts& facts, Remedy remedy, Millis delay) {
  if (facts.history.back().diagnosis.value_or(Diagnosis{}).cause != Cause::gpu_busy) return std::nullopt;
  if (remedy == Remedy::wait) return delay * 5;
  return remedy == Remedy::other_gpu ? facts.spec.retry.backoff * 5 : Millis(0);
}

}  // namespace trainctl::remedies
