// What the observer's numbers say about an attempt that ran out of memory, and so which remedy can fit.
#pragma once

#include <optional>
#include <string>

#include "remedies/remedies.hpp"

namespace trainctl::remedies {

class Shortage {
 public:
  /// Of the attempt that is to be improved on. For a failure of another kind, nothing is known.
  explicit Shortage(const RetryFacts& facts);

  /// The phase whose memory is to be saved. Empty where the job was not observed.
  [[nodiscard]] std::optional<Phase> phase() const;
  [[nodiscard]] const Observation& seen() const { return seen_; }

  /// Whether memory grew from update to update until the end.
  [[nodiscard]] bool leaks() const;
  /// Why no smaller step can help, and what would; or nothing.
  [[nodiscard]] std::optional<std::string> beyond_any_step() const;
  /// Why main memory cannot hold the model; or nothing.
  [[nodiscard]] std::optional<std::string> beyond_main_memory() const;
  /// Whether a loader's batches are a fair part of the memory.
  [[nodiscard]] bool has_large_batches() const;

  /// Whether recomputing would save a fair part of a step's memory.
  [[nodiscard]] bool gains_by_recomputing() const;
  /// False only if the step is expected not to fit even then.
  [[nodiscard]] bool may_fit_recomputed() const;
  /// Into how many parts the batch must go for a step to fit with headroom: a power of two, at least 2.
  [[nodiscard]] std::int64_t parts_needed(bool recomputed) const;

  /// Puts `recompute` in force.
  void add_recomputing(Settings& next) const;
  /// Where a step's main memory ran out: has glibc keep less of what is freed, which can be half a step's memory.
  /// Under `recompute`, or the second time, glibc keeps none.
  void add_thrift(Settings& next) const;

 private:
  [[nodiscard]] bool is_on_host() const { return failure_.cause == Cause::host_oom; }
  [[nodiscard]] bool is_models_memory() const;
  [[nodiscard]] bool is_thrifty() const;
  [[nodiscard]] Bytes host_capacity() const;
  [[nodiscard]] Bytes capacity() const;
  [[nodiscard]] Bytes fixed_need() const;
  [[nodiscard]] const std::optional<Growth>& growth() const;

  const RetryFacts* facts_;
  Settings settings_;
  Diagnosis failure_;
  Observation seen_;
  Bytes peak_memory_ = 0;
};

/// Whether the job names its batch size by a placeholder, `knobs:` or `hook: scale`, and no sweep varies it.
bool asks_for_smaller_batch(const RetryFacts& facts);

/// Whether `recompute` was in force in an attempt that it then broke.
bool was_recomputing_taken_back(const RetryFacts& facts);

}  // namespace trainctl::remedies
