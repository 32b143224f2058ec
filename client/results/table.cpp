#include "client/results/table.hpp"

#include <algorithm>
#include <numeric>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

constexpr std::size_t least_value = 12;
constexpr std::size_t least_label = 24;
constexpr std::size_t least_outputs = 18;
constexpr std::size_t leading_metrics = 3;

struct ResultColumn {
  enum class Kind : std::uint8_t { text, number, path };
  /// In the order in which columns get room.
  enum class Need : std::uint8_t { always, first_metric, verdict, values, leading_metric, outputs, other_metric };

  std::string title;
  Kind kind = Kind::text;
  Need need = Need::always;
  std::size_t least = SIZE_MAX;   ///< Its cells may be cut to this width.
  std::vector<Line::Span> cells;  ///< Printable, and the title first.
  std::size_t width = 0;          ///< 0 if it is left out.

  [[nodiscard]] std::size_t whole_width() const {
    std::size_t widest = 1;
    for (const auto& cell : cells) widest = std::max(widest, width_of(cell.text));
    return widest;
  }
};

bool is_one_sweep(const std::vector<JobResult>& results) {
  const auto keys = sweep_keys(results);
  return !keys.empty() && std::ranges::all_of(results, [&](const JobResult& result) {
    return result.job.name == results[0].job.name && result.job.sweep.size() == keys.size();
  });
}

Line::Span outputs_cell(const Job& job, const std::string& folder, bool whole) {
  auto paths = outputs_of(job);
  if (paths.empty()) return {"-"};
  for (auto& path : paths) path = path_below(folder, path);
  return {whole || paths.size() == 1 ? join(paths, ", ") : strf("{} +{}", paths[0], paths.size() - 1)};
}

std::vector<ResultColumn> result_columns(const std::vector<JobResult>& results, const std::string& first_metric,
                                         const std::string& folder, bool whole) {
  using enum ResultColumn::Kind;
  using Need = ResultColumn::Need;
  using Cell = Line::Span;
  std::vector<ResultColumn> columns;
  const auto add = [&](ResultColumn column, const auto& cell_of) {
    column.cells.push_back({upper(column.title), Style::strong});
    for (const auto& result : results) column.cells.push_back(cell_of(result));
    for (auto& cell : column.cells) cell.text = printable(cell.text);
    columns.push_back(std::move(column));
  };
  add({"id"}, [](const JobResult& result) { return Cell{std::to_string(result.job.id)}; });
  if (is_one_sweep(results)) {
    for (const auto& key : sweep_keys(results))
      add({key, path, Need::values, least_value},
          [&](const JobResult& result) { return Cell{result.job.sweep.at(key)}; });
  } else {
    add({"name", text, Need::values, least_label}, [](const JobResult& result) {
      return Cell{std::string(trim(result.job.name + ' ' + job_row_of(result.job).values))};
    });
  }
  std::size_t place = 0;
  for (const auto& metric : metric_names(results, first_metric)) {
    const auto need =
        place == 0 ? Need::first_metric : (place < leading_metrics ? Need::leading_metric : Need::other_metric);
    ++place;
    add({metric, number, need}, [&](const JobResult& result) {
      const bool is_broken = result.metrics.contains(metric) && !result.finite(metric);
      return Cell{metric_text(result, metric), is_broken ? Style::bad : Style::plain};
    });
  }
  // Only a job that has succeeded has a fidelity, so the others' states take its place.
  add({"fidelity", text, Need::verdict}, [](const JobResult& result) {
    const auto& job = result.job;
    if (!job.fidelity) return Cell{strf("({})", name_of(job.state)), style_of(job.state)};
    return Cell{std::string(name_of(*job.fidelity)), job.fidelity == Fidelity::changed ? Style::warning : Style::plain};
  });
  if (std::ranges::any_of(results, [](const JobResult& result) { return !outputs_of(result.job).empty(); })) {
    add({"outputs", path, Need::outputs, least_outputs},
        [&](const JobResult& result) { return outputs_cell(result.job, folder, whole); });
  }
  return columns;
}

/// Each column gets its least width while there is room. The lesser metrics come after the others have grown whole.
void share_width(std::vector<ResultColumn>& columns, std::size_t width) {
  std::vector<ResultColumn*> by_need(columns.size());
  std::iota(by_need.begin(), by_need.end(), columns.data());
  std::ranges::stable_sort(by_need, {}, &ResultColumn::need);
  auto room = std::min(width, SIZE_MAX / 2) + gutter;
  const auto admit = [&](ResultColumn& column) {
    const auto least = std::min(column.least, column.whole_width());
    if (least + gutter > room) return;
    column.width = least;
    room -= least + gutter;
  };
  const auto is_lesser = [](const ResultColumn* column) { return column->need == ResultColumn::Need::other_metric; };
  for (auto* column : by_need) {
    if (!is_lesser(column)) admit(*column);
  }
  for (auto* column : by_need) {
    if (is_lesser(column)) {
      admit(*column);
    } else if (column->width > 0) {
      const auto more = std::min(room, column->whole_width() - column->width);
      column->width += more;
      room -= more;
    }
  }
}

/// The end of a path is what tells one job's from another's.
std::string end_of_path(std::string_view path, std::size_t width) {
  if (width_of(path) <= width) return std::string(path);
  while (width_of(path) >= width) path.remove_prefix(std::max<std::size_t>(utf8_length(path), 1));
  return strf("…{}", path);
}

}  // namespace

ResultsTable results_table(const std::vector<JobResult>& results, const std::string& first_metric,
                           const std::string& folder, const TableFormat& format) {
  const auto width = format.width.value_or(SIZE_MAX);
  auto columns = result_columns(results, first_metric, folder, !format.width);
  share_width(columns, width);
  ResultsTable table;
  std::vector lines(results.size() + 1, Line(width));
  std::size_t start = 0;
  for (const auto& column : columns) {
    if (column.width == 0) {
      table.left_out.push_back(column.title);
      continue;
    }
    for (std::size_t row = 0; row < lines.size(); ++row) {
      auto [text, style] = column.cells[row];
      if (column.kind == ResultColumn::Kind::path && row > 0) text = end_of_path(text, column.width);
      const auto padding = column.kind == ResultColumn::Kind::number ? column.width - width_of(text) : 0;
      lines[row].move_to(start + padding).add(text, style, column.width);
    }
    start += column.width + gutter;
  }
  for (const auto& line : lines) table.text += line.text(format.colour) + '\n';
  return table;
}

}  // namespace trainctl::client
