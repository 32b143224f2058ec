#include "attempt/log.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/explanation.hpp"
#include "client/follow.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

/// For a JSON string: `held` and `piece` together, but for an incomplete last character, which stays in `held`.
std::string whole_characters(std::string& held, std::string_view piece) {
  const auto text = std::exchange(held, "").append(piece);
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    const auto end = std::string_view(text).substr(text.size() - back);
    if (static_cast<unsigned char>(end[0]) < 0xC0) continue;
    if (utf8_length(end) == 0) held = end;
    break;
  }
  return text.substr(0, text.size() - held.size());
}

void follow_log(Connection& daemon, JobId id, int first, bool json) {
  std::string held;
  const auto print_piece = [id](const Attempt& attempt, const std::string& piece) {
    if (!piece.empty()) print_json({{"id", id}, {"attempt", attempt.number}, {"output", piece}});
  };
  const auto on_output = [&](const Attempt& attempt, std::string_view bytes) {
    json ? print_piece(attempt, whole_characters(held, bytes)) : print_raw(bytes);
  };
  const auto on_attempt_end = [&](const Attempt& attempt) {
    print_piece(attempt, std::exchange(held, ""));
    if (!attempt.remedy || attempt.remedy == Remedy::stop) return;
    remark(strf("attempt {} ({}): {}", attempt.number + 1, name_of(*attempt.remedy), attempt.decision));
  };
  follow(daemon, id, first, {on_output, on_attempt_end});
}

/// A log can be larger than memory, so the JSON is written as the log is read.
void print_log(JobId id, const Attempt& attempt, bool json) {
  const auto unquoted = [](const std::string& piece) {
    const auto quoted = to_display_json(piece);
    return quoted.substr(1, quoted.size() - 2);
  };
  attempt::LogReader log(attempt.log);
  std::string held;
  if (json) print_raw(strf(R"({{"id":{},"attempt":{},"output":")", id, attempt.number));
  for (auto piece = log.read(); !piece.empty(); piece = log.read())
    print_raw(json ? unquoted(whole_characters(held, piece)) : piece);
  if (json) print_line(unquoted(held) + "\"}");
  if (!log.found() && attempt.exit) remark(strf("the log {} is missing", attempt.log));
}

void show_log(Connection& daemon, const Job& job, const Options& options) {
  const auto count = static_cast<int>(job.attempts.size());
  const int number = options.attempt.value_or(std::max(count, 1));
  const bool may_come = options.follow && !has_ended(job.state);
  if (number < 1 || (options.attempt && number > count && !may_come)) {
    throw Error(Fault::usage,
                strf("job {} has no attempt {}; it has had {}", job.id, number, count_of(count, "attempt")));
  }
  if (options.follow) {
    follow_log(daemon, job.id, number, options.json);
  } else if (count > 0) {
    print_log(job.id, job.attempts[static_cast<std::size_t>(number - 1)], options.json);
  } else {
    remark("there is no output: " + headline(job));
    if (options.json) print_json({{"id", job.id}, {"attempt", nullptr}, {"output", ""}});
  }
}

}  // namespace

int logs(const Options& options) {
  Connection daemon;
  const auto jobs = jobs_in(daemon.call("job.list", {{"jobs", options.jobs}}));
  for (const auto& job : jobs) {
    if (jobs.size() > 1) remark(title_of(job));
    show_log(daemon, job, options);
  }
  return exit_status::done;
}

}  // namespace trainctl::client
