#include "client/views.hpp"

#include <algorithm>

#include "client/terminal.hpp"
#include "model/text.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t longest_name = 40;
constexpr std::size_t narrowest_last_column = 30;

std::string running_time(const Job& job, Time now) {
  if (job.attempts.empty()) return "-";
  const auto& last = job.attempts.back();
  const bool alive = !last.exit && job.state == State::running;
  return format_duration(time_used(job.attempts) + (alive ? std::max(now - last.started, Millis(0)) : Millis(0)));
}

std::string name_with_values(const Job& job, std::string_view separator) {
  std::vector parts{job.name};
  for (const auto& [key, value] : job.sweep) parts.push_back(strf("{}={}", key, shorten(value, longest_name)));
  return join(parts, separator);
}

}  // namespace

std::string table(const std::vector<std::vector<std::string>>& rows, std::optional<std::size_t> width) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      const auto cell = printable(row[i]);
      line += cell + std::string(widths[i] - width_of(cell) + 2, ' ');
    }
    const auto used = width_of(line) + 1;
    const auto room = width ? std::max(*width, used + narrowest_last_column) - used : SIZE_MAX;
    text += line + shorten(printable(row.back()), room) + '\n';
  }
  return text;
}

std::string status_table(const std::vector<Job>& jobs, Time now, std::optional<std::size_t> width) {
  std::vector<std::vector<std::string>> rows{{"ID", "NAME", "STATE", "ATTEMPTS", "TIME", "NOTE"}};
  for (const auto& job : jobs) {
    auto warnings = job.warnings.empty() ? "" : strf(" ({})", count_of(std::ssize(job.warnings), "warning"));
    // The one that asks for a decision now.
    if (const auto silent = std::ranges::find(job.warnings, "silent", &Warning::code); silent != job.warnings.end()) {
      warnings = "; warning: " + silent->text;
    }
    rows.push_back({std::to_string(job.id), shorten(name_with_values(job, " "), longest_name),
                    std::string(name_of(job.state)), std::to_string(job.attempts.size()), running_time(job, now),
                    job.reason + warnings});
  }
  return table(rows, width);
}

std::string headline(const Job& job) {
  const auto state = name_of(job.state);
  std::string_view verb = "is ";
  if (has_ended(job.state)) verb = job.state >= State::cancelled ? "was " : "";
  // Some reasons begin with the state, or are no more than it.
  const bool plain = job.reason.starts_with(state);
  const auto rest =
      plain || job.reason == "finished" ? std::string(plain ? job.reason : state) : strf("{}: {}", state, job.reason);
  return printable(strf("{} {}{}", title_of(job), verb, rest));
}

std::string title_of(const Job& job) { return strf("job {} ({})", job.id, name_with_values(job, ", ")); }

}  // namespace trainctl::client
