#include "client/top/view.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "client/explanation.hpp"
#include "client/job_table.hpp"
#include "client/terminal.hpp"
#include "client/top/panes.hpp"

namespace trainctl::client {
namespace {

constexpr std::chrono::seconds notice_time(8);
constexpr std::chrono::seconds daemon_patience(6);
constexpr std::int64_t all_the_way = INT32_MAX;

/// What is left of `rows` after `taken`.
std::size_t minus(std::size_t rows, std::size_t taken) { return rows - std::min(rows, taken); }

void append(Frame& frame, const std::vector<Line>& lines, std::size_t first, std::size_t count) {
  for (auto i = first; i < lines.size() && i - first < count; ++i) frame.lines.push_back(lines[i]);
}

Line key_line(std::initializer_list<std::pair<std::string_view, std::string_view>> keys, std::size_t width) {
  Line line(width);
  for (const auto& [name, meaning] : keys) {
    if (width_of(name) + 1 + meaning.size() > line.gap().room()) break;
    line.add(name, Style::strong).gap(1).add(meaning, Style::faint);
  }
  return line;
}

}  // namespace

const std::vector<JobRow>& View::job_rows() const {
  static const std::vector<JobRow> none;
  return snapshot_.job_rows ? *snapshot_.job_rows : none;
}

const Chosen* View::chosen() const {
  return snapshot_.chosen && snapshot_.chosen->job.id == focus_.chosen ? snapshot_.chosen.get() : nullptr;
}

void View::update(Snapshot snapshot, Time now) {
  snapshot_ = std::move(snapshot);
  now_ = now;
  if (std::exchange(last_answer_, snapshot_.notice.since) != snapshot_.notice.since) notice_ = snapshot_.notice;
  const auto found = std::ranges::find(job_rows(), focus_.chosen, &JobRow::id);
  choose(found == job_rows().end() || !has_had_key_ ? first_row_
                                                    : static_cast<std::size_t>(found - job_rows().begin()));
}

void View::choose(std::size_t row) {
  row_ = std::min(row, minus(job_rows().size(), 1));
  focus_.chosen = job_rows().empty() ? 0 : job_rows()[row_].id;
}

void View::move(std::int64_t rows) {
  const auto moved = [](std::size_t from, std::int64_t by) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(static_cast<std::int64_t>(from) + by, 0, all_the_way));
  };
  if (page_ == Page::queue) {
    choose(moved(row_, rows));
  } else {
    scroll_ = moved(scroll_, page_ == Page::log ? -rows : rows);
  }
}

void View::turn_to(Page page) {
  if (page != Page::help && job_rows().empty()) page = Page::queue;
  page_ = page_ == page ? Page::queue : page;
  scroll_ = 0;
}

std::optional<Order> View::order(Verb verb) {
  if (job_rows().empty() || page_ == Page::help) return std::nullopt;
  const auto& job_row = job_rows()[row_];
  if (has_ended(job_row.state) != (verb == Verb::retry)) {
    notice_ = {verb == Verb::retry ? why_no_retry(job_row.id, job_row.state)
                                   : strf("job {} has ended; r queues it again", job_row.id),
               Style::warning, now_};
    return std::nullopt;
  }
  if (verb != Verb::cancel && verb != Verb::kill) return Order{verb, job_row.id};
  question_ = {verb, job_row.id};
  return std::nullopt;
}

std::optional<Order> View::press(int code) {
  notice_ = {};
  has_had_key_ = true;
  if (const auto question = std::exchange(question_, std::nullopt)) {
    return code == 'y' || code == 'Y' ? question : std::nullopt;
  }
  const auto page = static_cast<std::int64_t>(page_rows_);
  switch (code) {
    case 'k': move(-1); break;
    case 'j': move(1); break;
    case page_up_key: move(-page); break;
    case ' ': move(page); break;
    case 'g': move(-all_the_way); break;
    case 'G': move(all_the_way); break;
    case 'e': turn_to(Page::explanation); break;
    case 'l': turn_to(Page::log); break;
    case '?': turn_to(Page::help); break;
    case 'a':
      focus_.all = !focus_.all;
      notice_ = {focus_.all ? "showing all ended jobs" : "showing the recent ended jobs", Style::plain, now_};
      break;
    case 'c': return order(Verb::cancel);
    case 'K': return order(Verb::kill);
    case 'r': return order(Verb::retry);
    case 'h': return order(Verb::hold);
    case 'u': return order(Verb::release);
    case 'q': has_quit_ |= page_ == Page::queue; [[fallthrough]];
    case escape_key: page_ = Page::queue; break;
    default: break;
  }
  return std::nullopt;
}

Frame View::render(Size size) {
  Frame frame;
  const bool has_footer = size.rows > 2 || question_;
  const Size body{size.rows - (has_footer ? 1 : 0), size.columns};
  if (page_ == Page::queue) {
    add_queue_page(frame, body);
  } else {
    add_text_page(frame, body);
  }
  frame.lines.resize(body.rows);
  if (has_footer) frame.lines.push_back(footer(size.columns));
  return frame;
}

void View::add_queue_page(Frame& frame, Size size) {
  const auto [rows, width] = size;
  const auto left = [&] { return minus(size.rows, frame.lines.size()); };
  if (rows >= 4) frame.lines.push_back(summary_line(snapshot_, width));
  append(frame, gpu_lines(snapshot_.gpus, rows >= 8 ? rows / 4 : 0, width), 0, rows);
  if (rows >= 18) frame.lines.emplace_back();
  if (job_rows().empty()) {
    const auto* hint = "There are no jobs. `trainctl run -- COMMAND` or `trainctl submit FILE` starts one.";
    if (snapshot_.job_rows) add_wrapped(frame.lines, hint, Style::plain, 0, width);
    return;
  }
  add_table(frame, {left() >= 8 ? std::min(left() / 2, job_rows().size() + 1) : left(), width});
  const auto* job = chosen();
  if (job == nullptr || left() < 2) return;
  const auto details = job_lines(*job, width);
  append(frame, details, 0, (left() + 1) / 2);
  if (details.size() > 1 && left() > 4) frame.lines.emplace_back();
  append(frame, log_lines(*job, left(), width), 0, rows);
}

void View::add_table(Frame& frame, Size size) {
  const auto& all = job_rows();
  const bool has_header = size.rows > 1;
  page_rows_ = std::clamp<std::size_t>(minus(size.rows, 1), 1, all.size());
  first_row_ = std::min(std::clamp(first_row_, minus(row_ + 1, page_rows_), row_), all.size() - page_rows_);
  std::vector<Row> rows;
  rows.reserve(page_rows_);
  focus_.in_view.clear();
  for (auto i = first_row_; i < first_row_ + page_rows_; ++i) {
    rows.emplace_back(all[i], snapshot_.live_statuses, now_);
    focus_.in_view.push_back(all[i].id);
  }
  const Columns columns(rows, size.columns);
  if (has_header) {
    auto& header = frame.lines.emplace_back(size.columns);
    columns.add_header(header);
    const auto place = strf("{} of {}", row_ + 1, all.size());
    if (page_rows_ < all.size() && place.size() <= header.gap().room()) {
      header.move_to(size.columns - place.size()).add(place, Style::faint);
    }
  }
  frame.inverted.push_back(frame.lines.size() + row_ - first_row_);
  for (const auto& row : rows) {
    auto& line = frame.lines.emplace_back(size.columns);
    columns.add_cells(line, row);
    add_short_note(line, row);
  }
}

void View::add_text_page(Frame& frame, Size size) {
  std::vector<Line> lines;
  if (page_ == Page::help) {
    lines = help_lines(size.columns);
  } else if (const auto* job = chosen()) {
    append(frame, job_lines(*job, size.columns), 0, size.rows > 2 ? 1 : 0);
    lines =
        page_ == Page::log ? log_lines(*job, scroll_ + size.rows, size.columns) : explanation_lines(*job, size.columns);
  }
  page_rows_ = minus(size.rows, frame.lines.size());
  const auto hidden = minus(lines.size(), page_rows_);
  scroll_ = std::min(scroll_, hidden);
  append(frame, lines, page_ == Page::log ? hidden - scroll_ : scroll_, page_rows_);
}

Line View::footer(std::size_t width) const {
  Line line(width);
  if (question_) {
    const auto job_row = std::ranges::find(job_rows(), question_->job, &JobRow::id);
    const auto name = job_row == job_rows().end() ? "" : strf(" ({})", trim(job_row->name + ' ' + job_row->values));
    const std::string_view answers = "? y/n";
    line.add(strf("{} job {}{}", question_->verb == Verb::kill ? "Kill" : "Cancel", question_->job, name),
             Style::warning, minus(width, answers.size()));
    return line.add(answers, Style::warning);
  }
  if (!notice_.text.empty() && now_ - notice_.since < notice_time) return line.add(notice_.text, notice_.style);
  if (!snapshot_.problem.empty()) return line.add(snapshot_.problem, Style::bad);
  if (now_ - snapshot_.heard > daemon_patience) {
    const auto silence = std::chrono::floor<std::chrono::seconds>(now_ - snapshot_.heard);
    return line.add(strf("the daemon has not answered for {}; q quits", format_duration(silence)), Style::bad);
  }
  if (page_ != Page::queue) return key_line({{"q", "back"}, {"↑↓", "scroll"}}, width);
  return key_line({{"q", "quit"},
                   {"?", "help"},
                   {"c", "cancel"},
                   {"r", "retry"},
                   {"e", "explain"},
                   {"l", "log"},
                   {"h", "hold"},
                   {"u", "release"},
                   {"↑↓", "choose"}},
                  width);
}

}  // namespace trainctl::client
