#include "client/top/panes.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "client/explanation.hpp"
#include "client/terminal.hpp"
#include "client/views.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t narrowest_card = 70;

constexpr std::string_view help = R"(Keys

  ↑ ↓, j k     choose a job, or scroll
  PgUp PgDn    a page at a time
  Home End     the first, the last; also g and G

  e, Enter     explain the chosen job
  l            its log, on the whole screen
  c            cancel it, after a question
  K            kill it at once, after a question
  r            queue an ended job again
  h, u         hold it, release it
  a            all ended jobs, or only the recent

  ?            this help
  q            go back, or quit; jobs run on)";

void append(std::vector<Line>& lines, std::vector<Line> more) { std::ranges::move(more, std::back_inserter(lines)); }

std::vector<Line> paragraphs(std::string_view text, std::size_t width) {
  std::vector<Line> lines;
  for (const auto& line : split(text, '\n')) {
    const auto indent = line.find_first_not_of(' ');
    append(lines, indent == std::string::npos ? std::vector<Line>(1)
                                              : wrapped(line.substr(indent), Style::plain, indent, width));
  }
  return lines;
}

Line gauge(Bytes used, Bytes total, std::size_t bar) {
  const double fraction = total > 0 ? static_cast<double>(used) / static_cast<double>(total) : 0;
  const auto in_gib = [](Bytes size) { return static_cast<double>(size) / gib; };
  Line line;
  line.add_bar(fraction, bar, fraction > 0.9 ? Style::warning : Style::good).gap(1);
  return line.add(strf("{:4.1f}/{:.1f} GiB", in_gib(used), in_gib(total)));
}

Line card_line(const Card& card, std::size_t width) {
  Line line(width);
  line.add(strf("GPU {}", card.index), Style::strong).gap(1).add(gauge(card.used, card.total, width >= 50 ? 10 : 0));
  std::vector<std::string> holders(card.jobs.size());
  std::ranges::transform(card.jobs, holders.begin(), [](JobId id) { return strf("job {}", id); });
  if (card.outsiders > 0) holders.push_back(strf("{} other process{}", card.outsiders, card.outsiders > 1 ? "es" : ""));
  line.gap().add(card.name, Style::faint, line.room() / 2);
  return line.gap().add(card.trouble, Style::bad).gap().add(join(holders, ", "));
}

}  // namespace

Line summary_line(const Snapshot& snapshot, std::size_t width) {
  Line line(width);
  line.add("trainctl", Style::strong);
  for (const State state : {State::running, State::queued, State::held, State::failed}) {
    const auto count = snapshot.job_rows ? std::ranges::count(*snapshot.job_rows, state, &JobRow::state) : 0;
    if (count > 0) line.gap().add(strf("{} {}", count, name_of(state)), style_of(state));
  }
  if (!snapshot.available_memory) return line;
  for (const std::size_t bar : {10, 0}) {
    Line memory;
    memory.add("Memory", Style::strong).gap(1);
    memory.add(gauge(snapshot.memory - *snapshot.available_memory, snapshot.memory, bar));
    if (memory.width() <= line.gap().room()) return line.move_to(width - memory.width()).add(memory);
  }
  return line;
}

std::vector<Line> gpu_lines(const Gpus& gpus, std::size_t rows, std::size_t width) {
  std::vector<Line> lines;
  if (rows == 0) return lines;
  if (!gpus.problem.empty()) lines.emplace_back(width).add("GPUs: " + gpus.problem, Style::warning);
  const auto& cards = gpus.cards;
  // Side by side where there is room, and squeezed so where they would not all be seen otherwise.
  const auto across = std::max<std::size_t>(width / (cards.size() > rows ? narrowest_card / 2 : narrowest_card), 1);
  const auto each = width / std::clamp<std::size_t>(cards.size(), 1, across);
  for (std::size_t i = 0; i < cards.size(); ++i) {
    if (i % across == 0) {
      if (lines.size() + 1 >= rows && cards.size() - i > across) {
        lines.emplace_back(width).add(strf("{} more GPUs: see `trainctl gpus`", cards.size() - i), Style::faint);
        break;
      }
      lines.emplace_back(width);
    }
    lines.back().move_to(i % across * each).add(card_line(cards[i], each - (across > 1 ? 2 : 0)));
  }
  lines.resize(std::min(lines.size(), rows));
  return lines;
}

std::vector<Line> job_lines(const Chosen& chosen, const LiveStatus& live, std::size_t width) {
  const auto& job = chosen.job;
  std::vector<Line> lines;
  auto& rule = lines.emplace_back(width).add("──", Style::faint).gap(1).add(title_of(job), Style::strong, width / 2);
  if (job.attempts.size() > 1) rule.gap().add(strf("attempt {}", job.attempts.size()));
  if (chosen.memory) rule.gap().add("memory " + format_size(*chosen.memory));
  if (chosen.peak_memory > 0) rule.gap().add("peak " + format_size(chosen.peak_memory));
  for (rule.gap(1); rule.room() > 0;) rule.add("─", Style::faint);
  if (live.progress) lines.push_back(progress_line(*live.progress, width));
  if (job.reason != "running") append(lines, wrapped(job.reason, style_of(job.state), 0, width));
  for (const auto& warning : live.warnings) {
    append(lines, wrapped("warning: " + warning.text, style_of(warning), 0, width));
  }
  return lines;
}

std::vector<Line> log_lines(const Chosen& chosen, std::size_t rows, std::size_t width) {
  std::vector<Line> lines;
  for (auto text = chosen.log.rbegin(); text != chosen.log.rend() && lines.size() < rows; ++text) {
    auto pieces = text->empty() ? std::vector<Line>(1) : wrapped(*text, Style::plain, 0, width);
    std::move(pieces.rbegin(), pieces.rend(), std::back_inserter(lines));
  }
  if (lines.empty())
    lines.emplace_back(width).add(has_ended(chosen.job.state) ? "no output" : "no output yet", Style::faint);
  lines.resize(std::min(lines.size(), rows));
  std::ranges::reverse(lines);
  return lines;
}

std::vector<Line> explanation_lines(const Chosen& chosen, const LiveStatus& live, std::size_t width) {
  auto job = chosen.job;
  job.warnings = live.warnings;
  return paragraphs(trim(explanation(job)), width);
}

std::vector<Line> help_lines(std::size_t width) { return paragraphs(help, width); }

}  // namespace trainctl::client
