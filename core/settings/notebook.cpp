#include "settings/notebook.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "jobfile/parameters.hpp"
#include "settings/calls.hpp"
#include "settings/first_values.hpp"
#include "settings/python_source.hpp"
#include "settings/splice.hpp"

namespace trainctl::settings {
namespace {

using jobfile::Span;

constexpr std::size_t most_assignments = 2000;

struct Assignment {
  const Cell* cell = nullptr;
  std::string name;
  Span at;  ///< The place of the assigned value.

  [[nodiscard]] std::string_view written() const { return std::string_view(cell->source).substr(at.offset, at.length); }
};

/// `name = value` or `name: type = value`.
std::optional<Assignment> assignment_in(const Cell& cell, std::string_view statement) {
  const auto equals = statement.find('=');
  if (equals == std::string_view::npos || statement.substr(equals).starts_with("==")) return std::nullopt;
  const auto name = trim(statement.substr(0, std::min(equals, statement.find(':'))));
  const auto value = trim(statement.substr(equals + 1));
  if (name.empty() || value.empty() || !std::ranges::all_of(name, is_in_name) || name == "else") return std::nullopt;
  return Assignment{
      &cell, std::string(name), {static_cast<std::size_t>(value.data() - cell.source.data()), value.size()}};
}

void add_assignments(const Cell& cell, std::vector<Assignment>& found) {
  const std::string_view text = cell.source;
  const auto start = trim(text);
  if (start.starts_with("%%") && !start.starts_with("%%time") && !start.starts_with("%%capture")) return;
  bool is_top_level = true;
  for (std::size_t at = 0; at < text.size() && found.size() < most_assignments;) {
    if (at == 0 || text[at - 1] == '\n') is_top_level = text[at] != ' ' && text[at] != '\t';
    // IPython's own lines need not close their quotes and brackets.
    const auto line_end = std::min(text.find('\n', at), text.size());
    const auto line = trim(text.substr(at, line_end - at));
    auto end = line.starts_with('!') || line.starts_with('%') ? line_end : end_of_code(text, at, "\n#;");
    auto assignment = is_top_level ? assignment_in(cell, text.substr(at, end - at)) : std::nullopt;
    is_top_level = assignment.has_value();
    if (assignment) found.push_back(std::move(*assignment));
    if (text.substr(end).starts_with('#')) end = std::min(text.find('\n', end), text.size());
    at = end + 1;
  }
}

/// papermill replaces the cell that it once injected, if it has parameters to inject.
std::vector<Assignment> assignments_in(const Notebook& notebook, const Cells& cells) {
  std::vector<Assignment> found;
  for (const auto& cell : cells) {
    if (!cell.was_injected || notebook.parameters.empty()) add_assignments(cell, found);
  }
  return found;
}

/// The entry's `at` is the place of the value within what is written: `cuda` in `torch.device("cuda")`.
Entry entry_for(const std::string& name, std::string_view written, std::size_t offset) {
  auto inner = written;
  if (constexpr std::string_view call = "torch.device("; inner.starts_with(call) && inner.ends_with(')'))
    inner = trim(inner.substr(call.size(), inner.size() - call.size() - 1));
  Entry entry{.key = normalize(name), .spelling = name, .value = unquoted(inner), .form = Entry::Form::variable};
  const auto dot = inner.find('.');
  if (entry.value.size() < inner.size()) {
    inner = inner.substr(1, entry.value.size());
  } else if (dot != std::string_view::npos && is_listed(inner.substr(0, dot), " torch tf jnp mx ")) {
    entry.value = inner = inner.substr(dot + 1);
    entry.literal = std::ranges::all_of(inner, is_in_name);
  } else if (inner != "True" && inner != "False") {
    const auto product = product_of(replace_all(inner, "_", ""));
    entry.literal = product && !contains(inner, "\n");
    if (product && entry.literal) entry.value = std::to_string(*product);
  }
  entry.at = {offset + static_cast<std::size_t>(inner.data() - written.data()), inner.size()};
  return entry;
}

bool is_counter(const std::string& name, const Cells& cells) {
  const auto spaced = strf(" {} += 1", name);
  const auto tight = strf(" {}+=1", name);
  return std::ranges::any_of(
      cells, [&](const Cell& cell) { return contains(cell.source, spaced) || contains(cell.source, tight); });
}

}  // namespace

Entries notebook_entries(const Notebook& notebook, const Cells& cells) {
  std::map<std::string, Entry> declared;
  Entries assigned;
  for (const auto& assignment : assignments_in(notebook, cells)) {
    auto entry = entry_for(assignment.name, assignment.written(), assignment.at.offset);
    entry.document = assignment.cell->index;
    if (assignment.cell->has_parameters || assignment.cell->was_injected) {
      entry.form = Entry::Form::parameter;
      declared[assignment.name] = std::move(entry);
    } else if (entry.literal && !(entry.number() && is_counter(assignment.name, cells))) {
      assigned.push_back(std::move(entry));
    }
  }
  for (const auto& [name, json] : notebook.parameters) {
    auto& entry = declared[name] = entry_for(name, jobfile::python_literal(json), 0);
    entry.form = Entry::Form::parameter;
  }
  // Another value under a parameter's name is for another purpose.
  std::erase_if(assigned, [&](const Entry& entry) {
    return declared.contains(entry.spelling) && declared.at(entry.spelling).value != entry.value;
  });
  Entries entries;
  entries.reserve(declared.size() + assigned.size());
  for (auto& [name, entry] : declared) entries.push_back(std::move(entry));
  std::ranges::move(assigned, std::back_inserter(entries));
  return entries;
}

NotebookChanges change_notebook(const Notebook& notebook, const Cells& cells,
                                const std::vector<std::pair<Entry, std::string>>& changes,
                                const std::map<std::string, std::string>& values) {
  NotebookChanges result;
  for (const auto& [name, json] : notebook.parameters) {
    result.parameters[name] = jobfile::fill_parameter(
        name, json, jobfile::standard_placeholders(), {"batch_size", "grad_accum", "workers", "job_id", "attempt"},
        [&](const std::string& key, std::string_view text, const jobfile::Placeholder& place) {
          return value_for(values, value_name(text, place, key + ":"));
        });
  }
  std::map<std::size_t, TextChanges> edits;  // By cell.
  for (const auto& [entry, value] : changes) {
    const auto given = result.parameters.find(entry.spelling);
    if (given == result.parameters.end() || entry.form != Entry::Form::parameter) {
      edits[entry.document][{entry.at.offset, entry.at.length}] = value;
    } else {
      given->second = given->second.starts_with('"') ? jobfile::text_value(value) : jobfile::typed_value(value);
    }
  }
  // With no cell to follow, papermill puts the parameters first, where the notebook's own values would undo them.
  auto unplaced = std::ranges::any_of(cells, &Cell::has_parameters) ? jobfile::Parameters() : result.parameters;
  for (const auto& assignment : assignments_in(notebook, cells)) {
    const auto given = unplaced.extract(assignment.name);
    // A value that is made from the variable itself stays.
    if (given.empty() ||
        RE2::PartialMatch(std::string(assignment.written()), RE2("\\b" + assignment.name + "\\b", RE2::Latin1)))
      continue;
    auto& in_cell = edits[assignment.cell->index];
    const auto [offset, length] = assignment.at;
    in_cell.erase(in_cell.lower_bound({offset, 0}), in_cell.lower_bound({offset + length, 0}));
    in_cell[{offset, length}] = jobfile::python_literal(given.mapped());
  }
  for (const auto& cell : cells) {
    const auto in_cell = edits.find(cell.index);
    if (in_cell == edits.end()) continue;
    for (auto& [at, text] : in_cell->second) {
      // Only a device's name is the user's own text, and it stands between quotes.
      if (at.first == 0 || !contains("\"'", cell.source.substr(at.first - 1, 1))) continue;
      for (const std::string special : {"\\", "\"", "'"}) text = replace_all(text, special, strf("\\{}", special));
      text = replace_all(text, "\n", "\\n");
    }
    result.sources[cell.index] = with_changes(cell.source, in_cell->second);
  }
  return result;
}

}  // namespace trainctl::settings
