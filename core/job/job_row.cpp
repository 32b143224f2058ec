#include "job/job_row.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace trainctl {
namespace {

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\t", "\\t"), "\n", "\\n");
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (auto slash = text.find('\\'); slash < text.size() - 1 && !text.empty(); slash = text.find('\\')) {
    const char code = text[slash + 1];
    plain.append(text.substr(0, slash)).push_back(code == 't' ? '\t' : (code == 'n' ? '\n' : code));
    text.remove_prefix(slash + 2);
  }
  return plain.append(text);
}

std::string_view take_until(char separator, std::string_view& text) {
  const auto part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace

JobRow job_row_of(const Job& job) {
  std::vector<std::string> values;
  values.reserve(job.sweep.size());
  for (const auto& [key, value] : job.sweep) values.push_back(strf("{}={}", key, shorten(value, 40)));
  return {.id = job.id,
          .name = job.name,
          .values = join(values, " "),
          .sweep = job.sweep_size > 0 ? sweep_of(job).first : 0,
          .state = job.state,
          .attempts = std::ssize(job.attempts),
          .time_used = time_used(job.attempts),
          .warnings = std::ssize(job.warnings),
          .reason = job.reason};
}

std::string row_line(const JobRow& job_row) {
  return strf("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", job_row.id, escaped(job_row.name), escaped(job_row.values),
              job_row.sweep, name_of(job_row.state), job_row.attempts, job_row.time_used.count(), job_row.warnings,
              escaped(job_row.reason));
}

std::vector<JobRow> read_rows(std::string_view lines) {
  std::vector<JobRow> job_rows;
  job_rows.reserve(static_cast<std::size_t>(std::ranges::count(lines, '\n')));
  while (!lines.empty()) {
    auto line = take_until('\n', lines);
    const auto text = [&] { return unescaped(take_until('\t', line)); };
    const auto number = [&] { return parse_integer(take_until('\t', line)).value_or(0); };
    job_rows.push_back({number(), text(), text(), number(), named<State>(text()).value_or(State::held), number(),
                        Millis(number()), number(), text()});
  }
  if (!std::ranges::is_sorted(job_rows, {}, &JobRow::id)) std::ranges::sort(job_rows, {}, &JobRow::id);
  return job_rows;
}

}  // namespace trainctl
