#include "supervisor/failure.hpp"

#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "diagnose/verdicts.hpp"

namespace trainctl::supervisor {
namespace {

/// What the process printed up to its end. If the process was killed, its shell says so in the log.
std::string last_words_of(const launch::ObservedFailure& failure, const std::string& log) {
  if (failure.exception.empty()) {
    const auto told = log.rfind(strf(" {} ", failure.pid));
    const bool is_shells = told != std::string::npos &&
                           contains(log.substr(log.rfind('\n', told) + 1, told - log.rfind('\n', told)), ": line ");
    return failure.redirected + "\n" + (is_shells ? log.substr(0, log.find('\n', told)) + "\n" : log);
  }
  const auto line = last_line(failure.exception);
  for (const auto* text : {&failure.redirected, &log}) {
    if (const auto at = text->rfind(line); at != std::string::npos) return text->substr(0, at + line.size()) + "\n";
  }
  return strf("{}\n{}", failure.redirected, failure.exception);
}

/// For a command that exited with 0. A training that left no word of its end may have been stopped on purpose.
std::optional<Diagnosis> swallowed(const launch::ObservedFailure& failure, const std::string& log, Exit exit,
                                   const diagnose::DiagnosisContext& context) {
  exit.code = failure.status.value_or(exit.oom_kills > 0 ? 128 + SIGKILL : 1);
  const auto words = last_words_of(failure, log);
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    if (!failure.status && contains(last_line(words), ::strsignal(signal))) exit.code = 128 + signal;
  }
  auto result = diagnose::diagnose(words, exit, context);
  const auto cause = result.cause;
  const bool shows_kill = cause == Cause::host_oom || (cause == Cause::killed && !failure.is_helper) ||
                          cause == Cause::crash || cause == Cause::gpu_fault;
  // A helper that takes a batch size may say with its status that it has nothing to do.
  const bool only_gave_status = cause == Cause::unknown && failure.exception.empty() && !failure.has_begun;
  if ((!failure.status && !shows_kill && exit.code == 1) || only_gave_status) return std::nullopt;
  if (cause == Cause::unknown) result.summary = strf("{} failed, though the command exited with 0.", failure.program);
  return result;
}

}  // namespace

Diagnosis find_cause(const std::string& attempt_folder, const std::string& log, const Exit& exit,
                     const launch::Observed& observed, const diagnose::DiagnosisContext& context) {
  auto by_log = diagnose::diagnose(log, exit, context);
  const auto& failure = observed.failure;
  if (exit.by != EndedBy::job) return by_log;
  if (const auto& seen = observed.process; seen && seen->nan_updates > 0)
    return diagnose::verdict_of_divergence(seen->nan_updates, seen->updates.value_or(0));
  if (exit.succeeded()) return failure ? swallowed(*failure, log, exit, context).value_or(by_log) : by_log;

  const bool is_in_log = failure && failure->redirected.empty() &&
                         (failure->exception.empty() || contains(log, last_line(failure->exception)));
  if (failure && !is_in_log && (failure->is_training || by_log.rule.empty())) {
    // A launcher's file has the other ranks' words and its own after the exception.
    const bool has_all = !failure->exception.empty() && contains(failure->redirected, last_line(failure->exception));
    auto own = diagnose::diagnose(has_all ? failure->redirected : last_words_of(*failure, log), exit, context);
    if (own.cause != Cause::unknown || by_log.cause == Cause::unknown) return own;
  }
  if (failure || by_log.cause != Cause::unknown) return by_log;
  // A process that dies without a word, or a program that is no Python, may have written there too.
  auto by_file = diagnose::diagnose(launch::last_redirected_output(attempt_folder), exit, context);
  return by_file.cause == Cause::unknown ? by_log : by_file;
}

}  // namespace trainctl::supervisor
