#include "client/views.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t longest_name = 40;
constexpr std::size_t narrowest_last_column = 30;

std::string name_with_values(const Job& job) {
  std::vector parts{job.name};
  for (const auto& [key, value] : job.sweep) parts.push_back(strf("{}={}", key, shorten(value, longest_name)));
  return join(parts, ", ");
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

std::string title_of(const Job& job) { return strf("job {} ({})", job.id, name_with_values(job)); }

std::string why_no_retry(JobId id, State unfinished) {
  return strf("job {} is {}, and only a job that has ended can be retried", id, name_of(unfinished));
}

}  // namespace trainctl::client
