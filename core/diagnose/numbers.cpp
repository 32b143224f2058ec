#include "diagnose/numbers.hpp"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/text.hpp"
#include "diagnose/matcher.hpp"
#include "diagnose/verdicts.hpp"

namespace trainctl::diagnose {
namespace {

/// A CUDA context and its libraries, which a framework does not count as its own.
constexpr Bytes context_overhead = 1536 * mib;

bool is_much(Bytes held, Bytes total) { return held > total * 2 / 5; }

/// What the framework has taken.
Bytes pool_of(const Diagnosis& failure) {
  return std::max(failure.number("reserved").value_or(0),
                  failure.number("held").value_or(0) + failure.number("unused").value_or(0));
}

/// Whether the message lists the job's own ranks or workers on the card. A launcher starts them together, so their
/// pids lie close, and strangers' do not.
bool lists_only_siblings(std::string_view message) {
  constexpr std::size_t fewest = 3;
  constexpr std::int64_t pids_for_each = 4;
  static const RE2 holder(R"(Process (\d+) has [\d.]+ \w+ memory in use)");
  std::set<std::int64_t> pids;
  re2::StringPiece rest(message.data(), message.size());
  for (std::int64_t pid = 0; RE2::FindAndConsume(&rest, holder, &pid);) pids.insert(pid);
  return pids.size() >= fewest && *pids.rbegin() - *pids.begin() < std::ssize(pids) * pids_for_each;
}

/// What other processes hold, where that is why the request failed.
std::optional<Bytes> held_by_others(const Diagnosis& failure) {
  const auto total = failure.number("total");
  const auto free = failure.number("free");
  if (!total || !free || !failure.number("held")) return std::nullopt;
  // The listed processes' sizes are of no use: in a container the job itself is among them, under another pid.
  const auto process = failure.number("process");
  const auto others = *total - *free - process.value_or(pool_of(failure));
  const bool much = is_much(others, *total) && (process || others > context_overhead);
  const bool would_fit = failure.number("requested").value_or(0) <= *free + others;
  return much && would_fit ? std::optional(others) : std::nullopt;
}

}  // namespace

void read_numbers(const std::vector<Pattern>& patterns, std::string_view message, Diagnosis& diagnosis) {
  Captures captures;
  capture(patterns, message, captures);
  for (const auto& [name, text] : captures) {
    if (const auto size = parse_size(replace_all(text, ",", ""))) {
      diagnosis.numbers.emplace(name, *size);
    } else {
      diagnosis.details.emplace(name, text);
    }
  }
  const auto reserved = diagnosis.number("reserved");
  const auto held = diagnosis.number("held");
  if (reserved && held && *reserved >= *held) diagnosis.numbers.emplace("unused", *reserved - *held);
}

void blame_others(Diagnosis& diagnosis, Bytes held, Bytes total) {
  diagnosis.cause = Cause::gpu_busy;
  diagnosis.label = default_label(Cause::gpu_busy);
  diagnosis.summary = strf("Other processes hold {} of the GPU's {}, which left too little for the job.",
                           format_size(held), format_size(total));
  diagnosis.hint =
      "`trainctl gpus` or nvidia-smi shows who holds it. Wait for them, or use another card. If they are the job's own "
      "ranks, give each a card of its own.";
}

bool hit_cap(const Diagnosis& diagnosis, Bytes cap) {
  return pool_of(diagnosis) + diagnosis.number("requested").value_or(0) > cap - (cap / 20);
}

const Gpu* card_held_by_others(const std::vector<Gpu>& cards) {
  const auto card =
      std::find_if(cards.rbegin(), cards.rend(), [](const Gpu& each) { return is_much(each.foreign, each.total); });
  return card == cards.rend() ? nullptr : &*card;
}

void weigh_numbers(Diagnosis& diagnosis, std::string_view message, const DiagnosisContext& context) {
  const auto total = diagnosis.number("total");
  const bool lacked_room =
      diagnosis.cause == Cause::gpu_oom && !(context.gpu_memory && hit_cap(diagnosis, *context.gpu_memory));
  const auto others = lacked_room ? held_by_others(diagnosis) : std::nullopt;
  if (others && (card_held_by_others(context.cards) != nullptr || !lists_only_siblings(message))) {
    blame_others(diagnosis, *others, total.value_or(0));
    return;
  }
  const auto requested = diagnosis.number("requested");
  if (!requested || !diagnosis.summary.ends_with('.')) return;
  diagnosis.summary.pop_back();
  const auto free = diagnosis.number("free");
  diagnosis.summary += strf(" (a request for {}{}).", format_size(*requested),
                            free && total ? strf(", with {} of {} free", format_size(*free), format_size(*total)) : "");
}

}  // namespace trainctl::diagnose
