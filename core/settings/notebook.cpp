#include "settings/notebook.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jobfile/parameters.hpp"
#include "settings/assignments.hpp"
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
  Span at;  ///< Of all that is assigned.

  [[nodiscard]] std::string_view written() const { return std::string_view(cell->source).substr(at.offset, at.length); }
};

std::size_t end_of_line(std::string_view text, std::size_t at) { return std::min(text.find('\n', at), text.size()); }

/// At its newline, comment or semicolon.
std::size_t end_of_statement(std::string_view text, std::size_t at) {
  for (int depth = 0; at < text.size();) {
    const char c = text[at];
    if (depth <= 0 && (c == '\n' || c == '#' || c == ';')) break;
    if (contains("([{", {&c, 1})) ++depth;
    if (contains(")]}", {&c, 1})) --depth;
    if (c == '"' || c == '\'') {
      at = end_of_string(text, at);
    } else {
      at = c == '#' ? end_of_line(text, at) : at + (c == '\\' ? 2 : 1);
    }
  }
  return std::min(at, text.size());
}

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
    const auto line = trim(text.substr(at, end_of_line(text, at) - at));
    auto end = line.starts_with('!') || line.starts_with('%') ? end_of_line(text, at) : end_of_statement(text, at);
    auto assignment = is_top_level ? assignment_in(cell, text.substr(at, end - at)) : std::nullopt;
    is_top_level = assignment.has_value();
    if (assignment) found.push_back(std::move(*assignment));
    if (text.substr(end).starts_with('#')) end = end_of_line(text, end);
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

/// `at` becomes the place of the value within what is written: `cuda` in `torch.device("cuda")`.
Entry entry_for(const std::string& name, std::string_view written, std::size_t offset) {
  auto inner = written;
  if (constexpr std::string_view call = "torch.device("; inner.starts_with(call) && inner.ends_with(')'))
    inner = trim(inner.substr(call.size(), inner.size() - call.size() - 1));
  Entry entry{.key = normalize(name), .spelling = name, .value = unquoted(inner), .form = Entry::Form::variable};
  const auto dot = inner.find('.');
  if (entry.value.size() < inner.size()) {
    inner = inner.substr(1, entry.value.size());
  } else if (dot != std::string_view::npos && contains(" torch tf jnp mx ", strf(" {} ", inner.substr(0, dot)))) {
    entry.value = inner = inner.substr(dot + 1);
    entry.literal = std::ranges::all_of(inner, is_in_name);
  } else if (inner != "True" && inner != "False") {
    const auto product = locate_python_assignments("x = " + replace_all(inner, "_", "")).at(0).value;
    entry.literal = parse_integer(product) && !contains(inner, "\n");
    if (entry.literal) entry.value = product;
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

bool mentions(std::string_view code, const std::string& name) {
  for (auto at = code.find(name); at != std::string_view::npos; at = code.find(name, at + 1)) {
    const auto end = at + name.size();
    if ((at == 0 || !is_in_name(code[at - 1])) && (end == code.size() || !is_in_name(code[end]))) return true;
  }
  return false;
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
  // By cell and offset.
  std::map<std::size_t, std::map<std::size_t, std::pair<Span, std::string>>> edits;
  for (const auto& [entry, value] : changes) {
    const auto given = result.parameters.find(entry.spelling);
    if (given == result.parameters.end() || entry.form != Entry::Form::parameter) {
      edits[entry.document][entry.at.offset] = {entry.at, value};
    } else {
      given->second = given->second.starts_with('"') ? jobfile::text_value(value) : jobfile::typed_value(value);
    }
  }
  // With no cell to follow, papermill puts the parameters first, where the notebook's own values would undo them.
  auto unplaced = std::ranges::any_of(cells, &Cell::has_parameters) ? jobfile::Parameters() : result.parameters;
  for (const auto& assignment : assignments_in(notebook, cells)) {
    const auto given = unplaced.extract(assignment.name);
    if (given.empty() || mentions(assignment.written(), assignment.name)) continue;
    auto& in_cell = edits[assignment.cell->index];
    const auto [offset, length] = assignment.at;
    in_cell.erase(in_cell.lower_bound(offset), in_cell.lower_bound(offset + length));
    in_cell[offset] = {assignment.at, jobfile::python_literal(given.mapped())};
  }
  for (const auto& cell : cells) {
    const auto in_cell = edits.find(cell.index);
    if (in_cell == edits.end()) continue;
    auto& source = result.sources[cell.index] = cell.source;
    std::for_each(in_cell->second.rbegin(), in_cell->second.rend(), [&](const auto& edit) {
      const auto& [at, text] = edit.second;
      // Only a device's name is the user's own text, and it stands between quotes.
      const bool is_in_quotes = at.offset > 0 && contains("\"'", cell.source.substr(at.offset - 1, 1));
      const auto escaped = replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "'", "\\'");
      source.replace(at.offset, at.length, is_in_quotes ? replace_all(escaped, "\n", "\\n") : text);
    });
  }
  return result;
}

}  // namespace trainctl::settings
