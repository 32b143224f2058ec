#include "client/job_table.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "client/characters.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t most_unfolded = 10;
constexpr std::size_t least_name = 12;
constexpr std::size_t least_note = 16;

std::size_t shown_width(std::string_view text) { return width_of(printable(text)); }

std::string initials_of(const std::string& key) {
  const auto words = split(replace_all(replace_all(key, ".", "_"), "-", "_"), '_');
  if (words.size() < 2 || !is_plain(key)) return key;
  std::string initials;
  for (const auto& word : words) initials += word.substr(0, 1);
  return initials;
}

std::string values_of(const Row& row, KeyStyle keys = KeyStyle::whole) {
  if (!row.count.empty()) return row.count;
  if (keys == KeyStyle::whole) return row.job_row->values;
  auto words = split(row.job_row->values, ' ');
  for (auto& word : words) {
    const auto equals = word.find('=');
    if (equals == std::string::npos) continue;
    word = keys == KeyStyle::none ? word.substr(equals + 1) : initials_of(word.substr(0, equals)) + word.substr(equals);
  }
  return join(words, " ");
}

std::size_t name_width(const Row& row, KeyStyle keys = KeyStyle::whole) {
  const auto values = values_of(row, keys);
  return shown_width(row.job_row->name) + (values.empty() ? 0 : shown_width(values) + 1);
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
    first.gpu.clear();
    for (std::size_t i = 1; i < group.size(); ++i) group[i]->job_row = nullptr;
  }
  std::erase_if(rows, [](const Row& row) { return row.job_row == nullptr; });
  return rows;
}

/// The job's reason, after what was altered or, for a row without a LiveStatus, the number of warnings.
void add_reason(Line& line, const Row& row) {
  const auto& job_row = *row.job_row;
  if (row.live == nullptr && job_row.warnings > 0) {
    line.add(strf("[{}]", count_of(job_row.warnings, "warning")), Style::warning).gap(1);
  } else if (row.live != nullptr && !row.live->altered.empty()) {
    line.add(strf("[altered: {}]", join(row.live->altered, ", ")), Style::warning).gap(1);
  }
  if (job_row.reason != name_of(job_row.state)) line.add(job_row.reason);
}

/// Adds the progress, the reason and the warnings: to the last of `lines` if all of them fit there, or else below it.
void add_details(std::vector<Line>& lines, const Row& row, bool keeps_reason, bool whole, std::size_t indent,
                 std::size_t width) {
  auto live = row.live == nullptr ? LiveStatus{} : *row.live;
  if (!whole) std::erase_if(live.warnings, is_alteration);
  Line reason;
  add_reason(reason, row);

  Line all;
  if (live.progress) all.add(progress_line(*live.progress, SIZE_MAX));
  all.gap().add(reason);
  for (const auto& warning : live.warnings) all.gap().add("warning: " + warning.text, style_of(warning));
  if (all.width() <= lines.back().room()) {
    lines.back().add(all);
    return;
  }

  if (keeps_reason && reason.width() > lines.back().room()) {
    add_wrapped(lines, reason.text(), live.altered.empty() ? Style::plain : Style::warning, indent, width);
  } else {
    lines.back().add(reason);
  }
  if (live.progress) {
    auto& below = lines.emplace_back(width).move_to(indent);
    below.add(progress_line(*live.progress, below.room()));
  }
  for (const auto& warning : live.warnings)
    add_wrapped(lines, "warning: " + warning.text, style_of(warning), indent, width);
}

}  // namespace

Row::Row(const JobRow& job, const LiveStatuses& live_statuses, Time now) : job_row(&job), id(std::to_string(job.id)) {
  auto used = job.time_used;
  auto gpu_use = job.gpu_use;
  if (const auto found = live_statuses.find(job.id); found != live_statuses.end()) {
    live = &found->second;
    if (live->gpu_use) gpu_use = live->gpu_use;
    if (const auto since = live->running_since) {
      used = std::chrono::floor<std::chrono::seconds>(used + std::max(now - *since, Millis(0)));
    }
  }
  time = job.attempts == 0 ? "-" : format_duration(used);
  if (used == Millis(0) && job.state == State::running) time = "0s";
  if (!gpu_use) return;
  gpu = strf("{:4.1f}G {:>4}", static_cast<double>(gpu_use->peak_memory) / gib,
             gpu_use->samples > 0 ? strf("{}%", gpu_use->percent) : "-");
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
  std::size_t gpu = 0;
  for (const auto& row : rows) {
    id = std::max(id, row.id.size());
    name = std::max(name, name_width(row));
    state = std::max(state, name_of(row.job_row->state).size());
    time = std::max(time, row.time.size());
    if (!row.gpu.empty()) gpu = std::max(gpu, row.gpu.size() + gutter);
  }
  if (width < 100) attempts_title_ = "TRIES";
  auto attempts = attempts_title_.size() + gutter;
  time += gutter;
  const auto left = [&] { return width - std::min(width, id + state + attempts + time + gpu + (3 * gutter)); };
  const auto least = std::min(name, least_name);
  if (left() < least + least_note) gpu = 0;
  if (left() < least + least_note) attempts = 0;
  if (left() < least + least_note) time = 0;
  const bool has_note = left() >= least + (least_note / 2);
  name = std::min(name, has_note ? std::max(least, left() * 2 / 5) : left() + gutter);
  if (width != SIZE_MAX) name = fit_names(rows, name, has_note ? left() : 0);
  name_ = id + gutter;
  state_ = name_ + name + gutter;
  attempts_ = state_ + state + gutter;
  time_ = attempts_ + attempts;
  gpu_ = time_ + time;
  note_ = has_note ? gpu_ + gpu : width;
  if (!has_note) attempts_ = time_ = gpu_ = note_;
}

std::size_t Columns::fit_names(const std::vector<Row>& rows, std::size_t usual, std::size_t room) {
  // The values tell a sweep's jobs apart, so they may take up to half of the room, and their keys give way.
  for (const auto keys : {KeyStyle::whole, KeyStyle::initials, KeyStyle::none}) {
    std::size_t needed = usual;
    for (const auto& row : rows) {
      if (contains(row.job_row->values, " ")) needed = std::max(needed, name_width(row, keys));
    }
    if (needed > std::max(usual, room / 2)) continue;
    keys_ = keys;
    return needed;
  }
  keys_ = KeyStyle::none;
  return usual;
}

void Columns::add_header(Line& line) const {
  line.add("ID", Style::strong).move_to(name_).add("NAME", Style::strong, state_ - name_ - gutter);
  line.move_to(state_).add("STATE", Style::strong);
  if (time_ > attempts_) line.move_to(attempts_).add(attempts_title_, Style::strong);
  if (gpu_ > time_) line.move_to(time_).add("TIME", Style::strong);
  if (note_ > gpu_) line.move_to(gpu_).add("  GPU BUSY", Style::strong);
  line.move_to(note_).add("NOTE", Style::strong);
}

bool Columns::add_cells(Line& line, const Row& row) const {
  const auto& job_row = *row.job_row;
  const auto room = state_ - name_ - gutter;
  const auto name_keys = contains(job_row.values, " ") ? keys_ : KeyStyle::whole;
  line.add(row.id).move_to(name_);
  if (const auto values = values_of(row, name_keys); values.empty()) {
    line.add(job_row.name, Style::plain, room);
  } else {
    // The values tell a sweep's jobs apart, so the name gives way first.
    line.add(job_row.name, Style::plain, std::max(room - std::min(room, shown_width(values) + 1), room / 3)).gap(1);
    line.add(values, Style::faint, name_ + room - std::min(name_ + room, line.width() + 1));
  }
  line.move_to(state_).add(name_of(job_row.state), style_of(job_row.state));
  if (time_ > attempts_) line.move_to(attempts_).add(row.count.empty() ? std::to_string(job_row.attempts) : "-");
  if (gpu_ > time_) line.move_to(time_).add(row.time);
  if (note_ > gpu_) line.move_to(gpu_).add(row.gpu);
  line.move_to(note_);
  return time_ > attempts_ && name_width(row) <= room && name_keys == KeyStyle::whole &&
         (note_ > gpu_ || row.gpu.empty());
}

void add_short_note(Line& line, const Row& row) {
  if (row.live != nullptr) {
    for (const auto& warning : row.live->warnings) {
      const bool is_in_altered = is_alteration(warning) || std::ranges::count(row.live->altered, warning.code) > 0;
      if (!is_in_altered) line.add(strf("[{}]", label_of(warning, *row.live)), style_of(warning)).gap(1);
    }
    if (const auto& progress = row.live->progress) line.add(progress_line(*progress, line.room())).gap();
  }
  if (line.room() >= least_note / 2) add_reason(line, row);
}

std::string status_table(const std::vector<Row>& rows, const TableFormat& format) {
  const auto width = format.width.value_or(SIZE_MAX);
  const Columns columns(rows, width);
  std::vector<Line> lines;
  columns.add_header(lines.emplace_back(width));
  for (const auto& row : rows) {
    const auto& job = *row.job_row;
    const bool is_complete = columns.add_cells(lines.emplace_back(width), row);
    const bool keeps_reason =
        format.whole || job.state == State::running || (!has_ended(job.state) && names_a_queue(job.reason));
    if (row.live == nullptr && (!format.width || !keeps_reason)) {
      add_reason(lines.back(), row);
      continue;
    }
    add_details(lines, row, keeps_reason, format.whole, columns.indent(), width);
    if (!format.whole || is_complete) continue;
    const auto cells =
        strf("{}, {}{}{}", trim(job.name + ' ' + values_of(row)), count_of(job.attempts, "attempt"),
             job.attempts > 0 ? ", " + row.time : "", job.gpu_use ? ", " + gpu_use_in_words(*job.gpu_use) : "");
    add_wrapped(lines, cells, Style::faint, columns.indent(), width);
  }
  std::string text;
  for (const auto& line : lines) text += line.text(format.colour) + '\n';
  return text;
}

}  // namespace trainctl::client
