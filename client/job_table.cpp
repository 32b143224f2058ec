#include "client/job_table.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "client/characters.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t gutter = 2;
constexpr std::size_t most_unfolded = 10;
constexpr std::size_t least_name = 12;
constexpr std::size_t least_note = 16;

std::size_t shown_width(std::string_view text) { return is_plain(text) ? text.size() : width_of(printable(text)); }

const std::string& values_of(const Row& row) { return row.count.empty() ? row.job_row->values : row.count; }

std::size_t name_width(const Row& row) {
  return shown_width(row.job_row->name) + (values_of(row).empty() ? 0 : shown_width(values_of(row)) + 1);
}

bool names_a_queue(const std::string& reason) {
  return std::ranges::any_of(executor_kinds(),
                             [&](const auto& kind) { return kind.has_queue && contains(reason, kind.title); });
}

/// Waiting jobs are alike also where their places in line, or their ids in a cluster's queue, differ.
std::string likeness_of(const JobRow& job_row) {
  if (has_ended(job_row.state)) return job_row.reason;
  auto reason = job_row.reason.substr(0, job_row.reason.find(", behind "));
  std::erase_if(reason, [](char c) { return c >= '0' && c <= '9'; });
  return reason;
}

std::vector<Row> folded(std::vector<Row> rows) {
  std::map<std::tuple<JobId, State, std::int64_t, std::string>, std::vector<Row*>> groups;
  for (auto& row : rows) {
    const auto& job_row = *row.job_row;
    const bool stands_out = job_row.state == State::running || (row.live != nullptr && !row.live->warnings.empty());
    if (job_row.sweep == 0 || stands_out) continue;
    groups[{job_row.sweep, job_row.state, job_row.warnings, likeness_of(job_row)}].push_back(&row);
  }
  for (const auto& [key, group] : groups) {
    if (group.size() <= most_unfolded) continue;
    auto& first = *group.front();
    const JobId last = group.back()->job_row->id;
    first.id += last - first.job_row->id + 1 == std::ssize(group) ? strf("-{}", last) : "+";
    first.count = strf("({} jobs)", group.size());
    first.time = "-";
    for (std::size_t i = 1; i < group.size(); ++i) group[i]->job_row = nullptr;
  }
  std::erase_if(rows, [](const Row& row) { return row.job_row == nullptr; });
  return rows;
}

/// What was altered and the reason; without a glance, how many warnings there are.
void add_reason(Line& line, const Row& row) {
  const auto& job_row = *row.job_row;
  if (row.live == nullptr && job_row.warnings > 0) {
    line.add(strf("[{}]", count_of(job_row.warnings, "warning")), Style::warning).gap(1);
  } else if (row.live != nullptr && !row.live->altered.empty()) {
    line.add(strf("[altered: {}]", join(row.live->altered, ", ")), Style::warning).gap(1);
  }
  if (job_row.reason != name_of(job_row.state)) line.add(job_row.reason);
}

class Printer {
 public:
  Printer(const std::vector<Row>& rows, const TableFormat& format)
      : format_(format), width_(format.width.value_or(SIZE_MAX)), columns_(rows, width_), line_(width_) {
    text_.reserve(rows.size() * 100);
    columns_.add_header(line_);
    print(line_);
    for (const auto& row : rows) print(row);
  }

  std::string take() { return std::move(text_); }

 private:
  void print(const Line& line) { line.append_to(text_, format_.colour); }

  void print_below(std::string_view text, Style style = Style::plain) {
    for (const auto& line : wrapped(text, style, columns_.indent(), width_)) print(line);
  }

  void print(const Row& row) {
    const auto& job_row = *row.job_row;
    line_.clear();
    const bool is_complete = columns_.add_cells(line_, row);
    const bool keeps_reason = format_.whole || job_row.state == State::running ||
                              (!has_ended(job_row.state) && names_a_queue(job_row.reason));
    if (row.live == nullptr && (!format_.width || !keeps_reason)) {
      add_reason(line_, row);
      print(line_);
      return;
    }
    print_with_details(row, keeps_reason);
    if (format_.whole && !is_complete) {
      print_below(strf("{}, {}{}", trim(job_row.name + ' ' + values_of(row)), count_of(job_row.attempts, "attempt"),
                       job_row.attempts > 0 ? ", " + row.time : ""),
                  Style::faint);
    }
  }

  void print_with_details(const Row& row, bool keeps_reason) {
    const LiveStatus none;
    const auto& live = row.live == nullptr ? none : *row.live;
    auto warnings = live.warnings;
    if (!format_.whole) std::erase_if(warnings, is_alteration);
    Line reason;
    add_reason(reason, row);

    Line all;
    if (live.progress) all.add(progress_line(*live.progress, SIZE_MAX));
    all.gap().add(reason);
    for (const auto& warning : warnings) all.gap().add("warning: " + warning.text, style_of(warning));
    if (all.width() <= line_.room()) {
      print(line_.add(all));
      return;
    }

    const bool is_below = keeps_reason && reason.width() > line_.room();
    print(is_below ? line_ : line_.add(reason));
    if (is_below) print_below(reason.text(), live.altered.empty() ? Style::plain : Style::warning);
    if (live.progress) {
      Line below(width_);
      below.move_to(columns_.indent());
      print(below.add(progress_line(*live.progress, below.room())));
    }
    for (const auto& warning : warnings) print_below("warning: " + warning.text, style_of(warning));
  }

  TableFormat format_;
  std::size_t width_;
  Columns columns_;
  Line line_;
  std::string text_;
};

}  // namespace

Row::Row(const JobRow& job, const LiveStatuses& live_statuses, Time now) : job_row(&job), id(std::to_string(job.id)) {
  auto used = job.time_used;
  if (const auto found = live_statuses.find(job.id); found != live_statuses.end()) {
    live = &found->second;
    if (const auto since = live->running_since) {
      used = std::chrono::floor<std::chrono::seconds>(used + std::max(now - *since, Millis(0)));
    }
  }
  time = job.attempts == 0 ? "-" : format_duration(used);
  if (used == Millis(0) && job.state == State::running) time = "0s";
}

std::vector<Row> rows_of(const std::vector<JobRow>& job_rows, const LiveStatuses& live_statuses, Time now, bool fold) {
  std::vector<Row> rows;
  rows.reserve(job_rows.size());
  for (const auto& job_row : job_rows) rows.emplace_back(job_row, live_statuses, now);
  if (fold) return folded(std::move(rows));
  return rows;
}

Columns::Columns(const std::vector<Row>& rows, std::size_t width) {
  std::size_t id = 2;
  std::size_t name = 4;
  std::size_t state = 5;
  std::size_t time = 4;
  for (const auto& row : rows) {
    id = std::max(id, row.id.size());
    name = std::max(name, name_width(row));
    state = std::max(state, name_of(row.job_row->state).size());
    time = std::max(time, row.time.size());
  }
  if (width < 100) attempts_title_ = "TRIES";
  auto attempts = attempts_title_.size() + gutter;
  time += gutter;
  const auto left = [&] { return width - std::min(width, id + state + attempts + time + (3 * gutter)); };
  const auto least = std::min(name, least_name);
  if (left() < least + least_note) attempts = 0;
  if (left() < least + least_note) time = 0;
  const bool has_note = left() >= least + (least_note / 2);
  name = std::min(name, has_note ? std::max(least, left() * 2 / 5) : left() + gutter);
  name_ = id + gutter;
  state_ = name_ + name + gutter;
  attempts_ = state_ + state + gutter;
  time_ = attempts_ + attempts;
  note_ = has_note ? time_ + time : width;
  if (!has_note) attempts_ = time_ = note_;
}

void Columns::add_header(Line& line) const {
  line.add("ID", Style::strong).move_to(name_).add("NAME", Style::strong, state_ - name_ - gutter);
  line.move_to(state_).add("STATE", Style::strong);
  if (time_ > attempts_) line.move_to(attempts_).add(attempts_title_, Style::strong);
  if (note_ > time_) line.move_to(time_).add("TIME", Style::strong);
  line.move_to(note_).add("NOTE", Style::strong);
}

bool Columns::add_cells(Line& line, const Row& row) const {
  const auto& job_row = *row.job_row;
  const auto room = state_ - name_ - gutter;
  line.add(row.id).move_to(name_);
  if (const auto& values = values_of(row); values.empty()) {
    line.add(job_row.name, Style::plain, room);
  } else {
    // The values tell a sweep's jobs apart, so the name gives way first.
    line.add(job_row.name, Style::plain, std::max(room - std::min(room, shown_width(values) + 1), room / 3)).gap(1);
    line.add(values, Style::faint, name_ + room - std::min(name_ + room, line.width() + 1));
  }
  line.move_to(state_).add(name_of(job_row.state), style_of(job_row.state));
  if (time_ > attempts_) line.move_to(attempts_).add(row.count.empty() ? std::to_string(job_row.attempts) : "-");
  if (note_ > time_) line.move_to(time_).add(row.time);
  line.move_to(note_);
  return time_ > attempts_ && name_width(row) <= room;
}

void add_short_note(Line& line, const Row& row) {
  if (row.live != nullptr) {
    for (const auto& warning : row.live->warnings) {
      if (!is_alteration(warning)) line.add(strf("[{}]", label_of(warning, *row.live)), style_of(warning)).gap(1);
    }
    if (const auto& progress = row.live->progress) line.add(progress_line(*progress, line.room())).gap();
  }
  if (line.room() >= least_note / 2) add_reason(line, row);
}

std::string status_table(const std::vector<Row>& rows, const TableFormat& format) {
  return Printer(rows, format).take();
}

}  // namespace trainctl::client
