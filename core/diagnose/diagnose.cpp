#include "diagnose/diagnose.hpp"

#include <algorithm>
#include <csignal>

#include <boost/core/demangle.hpp>

#include "base/text.hpp"
#include "diagnose/evidence.hpp"
#include "diagnose/matcher.hpp"
#include "diagnose/memory_advice.hpp"
#include "diagnose/numbers.hpp"
#include "diagnose/rule_table.hpp"
#include "diagnose/verdicts.hpp"
#include "logs/excerpt.hpp"

namespace trainctl::diagnose {
namespace {

constexpr std::size_t longest_evidence = 600;
constexpr std::size_t lines_of_a_message = 6;

struct Reach {
  std::size_t bytes;
  std::size_t lines;
};

// How much of a log's end is read, at each try. `live` mostly reaches the last steps of training, and so all that came
// after them. `page` holds any one failure. `widest` is for a cause that is buried under other ranks' errors.
constexpr Reach live{last_words, 120};
constexpr Reach page{96 * kib, 1000};
constexpr Reach widest{600 * kib, 8000};  ///< Applies to the `window` once its repeats are taken out.

std::string demangle(const std::string& symbol) {
  // Mach-O puts one more underscore in front.
  const auto mangled = symbol.substr(symbol.starts_with("__Z") ? 1 : 0);
  const auto plain = boost::core::demangle(mangled.c_str());
  return mangled.starts_with("_Z") && plain != mangled ? plain : symbol;
}

std::string fill(std::string text, const Captures& details) {
  for (const auto& [name, value] : details)
    text = replace_all(text, strf("{{{}}}", name), shorten(value, longest_evidence));
  return text;
}

std::vector<ObservedFact> observed_facts(const std::optional<Observation>& observed) {
  std::vector<ObservedFact> seen;
  if (!observed) return seen;
  if (const auto device = named<ObservedFact>(observed->device)) seen.push_back(*device);
  if (observed->ceiling > 0) seen.push_back(ObservedFact::ulimit);
  return seen;
}

/// Fills in the parts of a hint that depend on the whole diagnosis, and on the job.
Diagnosis with_advice(Diagnosis result, const Exit& exit, const DiagnosisContext& context) {
  if (contains(result.hint, memory_advice_placeholder))
    result.hint = replace_all(result.hint, memory_advice_placeholder, memory_advice(result, exit, context));
  const Captures job{{"job", context.job ? std::to_string(*context.job) : "JOB"}};
  result.hint = fill(result.hint, job);
  if (result.workaround) result.workaround->note = fill(fill(result.workaround->note, result.details), job);
  return result;
}

/// The end of a log, and the evidence in it.
class Reading {
 public:
  Reading(std::string_view output, const DiagnosisContext& context)
      : lines_(logs::read_lines(output)), context_(&context) {
    if (lines_.empty()) return;
    const auto seen = observed_facts(context.observed);
    const auto ours = find_matches(built_in_rules().rules, lines_, seen);
    const auto theirs = find_matches(context.user_rules.rules, lines_, seen);
    training_end_ = end_of_training(lines_, theirs.empty() ? ours : theirs);
    evidence_ = choose_evidence(lines_, theirs, training_end_);
    if (!evidence_) evidence_ = choose_evidence(lines_, ours, training_end_);
    if (!evidence_ || evidence_->rule->cause == Cause::comm_failure) {
      if (const auto rank = find_failed_rank(lines_, ours, training_end_)) evidence_ = rank;
    }
    if (const auto traceback = evidence_ || context.in_order ? std::nullopt : start_of_last_traceback(lines_)) {
      evidence_ = choose_evidence(lines_, ours, *traceback);
    }
  }

  [[nodiscard]] const Rule* rule() const { return evidence_ ? evidence_->rule : nullptr; }
  [[nodiscard]] Weight weight() const { return evidence_ ? evidence_->rule->weight : Weight::faint; }
  /// Whether the evidence is of an error that a job does not get past.
  [[nodiscard]] bool is_final() const {
    return evidence_ && weight() <= Weight::likely &&
           (!evidence_->rule->survivable || lines_[evidence_->line].role == logs::Line::Role::exception);
  }
  [[nodiscard]] bool looks_fatal() const {
    return is_final() || (weight() == Weight::certain && rule()->cause == Cause::gpu_oom);
  }
  [[nodiscard]] bool is_parallel() const { return std::ranges::any_of(lines_, &logs::Line::parallel); }
  [[nodiscard]] bool trained() const { return training_end_ > 0; }

  /// The evidence, or else the last line.
  [[nodiscard]] std::string line() const {
    if (lines_.empty()) return "";
    return shorten(evidence_ ? evidence_->text : lines_.back().text, longest_evidence);
  }

  [[nodiscard]] const std::optional<Match>& evidence() const { return evidence_; }
  [[nodiscard]] std::string text_after(const Match& match) const {
    return text_of(lines_, '\n', match.line + 1, lines_.size() - match.line - 1);
  }

  [[nodiscard]] Diagnosis diagnosis(const Match& match) const {
    const auto& rule = *match.rule;
    Diagnosis result{.cause = rule.cause,
                     .rule = rule.id,
                     .evidence = line(),
                     .label = rule.label.empty() ? default_label(rule.cause) : rule.label,
                     .useless = rule.useless,
                     .blames = rule.blames,
                     .workaround = rule.workaround};
    capture({*match.pattern}, match.text, result.details);
    if (const auto symbol = result.details.find("symbol"); symbol != result.details.end()) {
      symbol->second = demangle(symbol->second);
    }
    result.summary = fill(rule.summary, result.details);
    result.hint = fill(rule.hint, result.details);

    if (rule.cause == Cause::gpu_oom || rule.cause == Cause::host_oom || rule.cause == Cause::gpu_busy) {
      // A message ends where another error begins, whose numbers are another rank's.
      std::size_t count = 1;
      while (count < lines_of_a_message && match.line + count < lines_.size() &&
             lines_[match.line + count].role != logs::Line::Role::exception) {
        ++count;
      }
      const auto message = text_of(lines_, ' ', match.line, count);
      read_numbers(context_->user_rules.numbers, message, result);
      read_numbers(built_in_rules().numbers, message, result);
      weigh_numbers(result, message, *context_);
    }
    return result;
  }

  void add_traces(Captures& details) const {
    const auto log = text_of(lines_, '\n');
    for (const auto* table : {&context_->user_rules, &built_in_rules()}) capture(table->traces, log, details);
  }

 private:
  std::vector<logs::Line> lines_;
  const DiagnosisContext* context_;
  std::size_t training_end_ = 0;
  std::optional<Match> evidence_;
};

Reading read_as_needed(std::string_view output, const DiagnosisContext& context) {
  for (const auto& reach : {live, page}) {
    const auto part = logs::last_part(output, reach.bytes, reach.lines);
    Reading reading(part, context);
    const bool is_page = reach.lines == page.lines;
    const bool saw_training = reading.trained() && (context.in_order || reading.evidence() || is_page);
    if (saw_training || part.size() == output.size() || (is_page && reading.weight() <= Weight::likely)) return reading;
  }
  const auto thinned = logs::without_repeats(logs::last_part(output, window, SIZE_MAX));
  return {logs::last_part(thinned, widest.bytes, widest.lines), context};
}

/// Weighs what the job printed against how it ended.
Diagnosis judge(const Reading& reading, const Exit& exit, const DiagnosisContext& context) {
  const bool told_of_sigkill = reading.rule() != nullptr && reading.rule()->sigkill;
  // srun reports its highest status, so 137 alone does not overrule a rank's own error.
  const bool overrules = reading.is_final() && (reading.is_parallel() || reading.weight() == Weight::certain);
  const bool killed_by_status = signal_of(exit) == SIGKILL && (exit.oom_kills > 0 || !overrules);
  const bool killed_by_words = told_of_sigkill || (exit.oom_kills > 0 && reading.weight() >= Weight::weak);
  if (killed_by_status || killed_by_words) {
    auto result = verdict_of_sigkill(exit, context.memory);
    if (told_of_sigkill) {
      result.rule = reading.rule()->id;
      result.evidence = reading.line();
    }
    return result;
  }
  auto by_status = verdict_of_status(exit);
  const auto signal = signal_of(exit);
  const bool told_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
  const bool names_a_cause = by_status.cause != Cause::unknown && by_status.cause != Cause::killed;
  const bool status_says_more =
      (told_to_stop && reading.weight() >= Weight::weak) || (names_a_cause && reading.weight() == Weight::faint);
  if (const auto& evidence = reading.evidence(); evidence && !status_says_more) return reading.diagnosis(*evidence);
  if (by_status.cause == Cause::unknown && !reading.line().empty()) by_status.evidence = reading.line();
  return by_status;
}

/// Looks only at the last traceback, or else the last line, since any job that resumes speaks of loading before that.
bool speaks_of_loading(std::string_view output) {
  const auto end = logs::last_part(output, live.bytes, live.lines);
  const auto traceback = end.find("Traceback (most");
  const auto words =
      traceback == std::string_view::npos ? trim(end).substr(trim(end).rfind('\n') + 1) : end.substr(traceback);
  return mentions_any(words, {"load(", "loads(", "load_", "to load", "not load", "loading", "resum", "restor",
                              "checkpoint", "ckpt", "pickl", "corrupt", "truncat"});
}

std::optional<Diagnosis> last_error(const Reading& reading) {
  const auto& evidence = reading.evidence();
  if (!evidence || !reading.looks_fatal()) return std::nullopt;
  if (mentions_any(reading.text_after(*evidence),
                   {"continu", "falling back", "fall back", "fallback", "retry", "skipping", "ignoring", "recovered"}))
    return std::nullopt;
  auto result = reading.diagnosis(*evidence);
  result.trained = reading.trained();
  reading.add_traces(result.details);
  return result;
}

/// A job that was still computing had got past its error, unless it has other ranks, which spin as they wait.
Diagnosis judge_stall(std::string_view output, const Exit& exit, const DiagnosisContext& context) {
  const auto reading = read_as_needed(output, context);
  if (auto error = exit.idle || reading.is_parallel() ? last_error(reading) : std::nullopt) {
    error->summary += strf(" It then hung for {}, and was ended.", format_duration(exit.silence));
    return *error;
  }
  auto result = verdict_of_supervisor(exit, *context.executor);
  result.trained = reading.trained();
  return result;
}

Diagnosis find_cause(std::string_view output, const Exit& exit, const DiagnosisContext& context) {
  if (exit.by == EndedBy::stall) return judge_stall(output, exit, context);
  if (exit.by != EndedBy::job) return verdict_of_supervisor(exit, *context.executor);
  if (exit.succeeded()) return {.cause = Cause::none, .summary = "The job succeeded."};
  // A job does not bring these on itself, so whatever it had printed is not what ended it.
  if (exit.signal == SIGKILL) return verdict_of_sigkill(exit, context.memory);
  if (exit.signal == SIGINT || exit.signal == SIGHUP) return verdict_of_status(exit);

  const auto reading = read_as_needed(output, context);
  auto result = judge(reading, exit, context);
  result.trained = reading.trained();
  result.loading = speaks_of_loading(output);
  if (is_gpu_cause(result.cause) || result.cause == Cause::host_oom) reading.add_traces(result.details);
  // Most frameworks' messages do not say who else holds the card, but the driver does.
  const bool lacked_room = result.cause == Cause::gpu_oom || result.cause == Cause::gpu_reservation;
  const auto* card = card_held_by_others(context.cards);
  if (card != nullptr && lacked_room && !context.gpu_memory && !result.number("free"))
    blame_others(result, card->foreign, card->total);
  return result;
}

}  // namespace

Diagnosis diagnose(std::string_view output, const Exit& exit, const DiagnosisContext& context) {
  return with_advice(find_cause(output, exit, context), exit, context);
}

std::optional<std::string> find_fatal_line(std::string_view output, const DiagnosisContext& context) {
  const Reading reading(logs::last_part(output, live.bytes, live.lines), context);
  return reading.looks_fatal() ? std::optional(reading.line()) : std::nullopt;
}

std::optional<Diagnosis> find_last_error(std::string_view output, const DiagnosisContext& context) {
  const auto error = last_error(read_as_needed(output, context));
  return error ? std::optional(with_advice(*error, {}, context)) : std::nullopt;
}

}  // namespace trainctl::diagnose
