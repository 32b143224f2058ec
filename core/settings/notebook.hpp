// A notebook as a program whose keys are its parameters and its top-level assignments.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "settings/entry.hpp"

namespace trainctl::settings {

struct Cell {
  std::size_t index = 0;  ///< Among all the notebook's cells.
  std::string source;
  bool has_parameters = false;  ///< The cell is tagged `parameters`.
  bool was_injected = false;    ///< An earlier run of papermill left the cell.
};

/// The cells that run, if they are Python.
using Cells = std::vector<Cell>;

/// The job's parameters, and the assignments of a plain value that they leave in force. For an assignment, `document`
/// is its cell's index.
Entries notebook_entries(const Notebook& notebook, const Cells& cells);

/// What one attempt runs.
struct NotebookChanges {
  std::map<std::string, std::string> parameters;  ///< All parameters, as JSON text.
  std::map<std::size_t, std::string> sources;     ///< Of the cells that differ, by index.
};

/// Gives the entries their new values, and fills the parameters' placeholders from `values`.
NotebookChanges change_notebook(const Notebook& notebook, const Cells& cells,
                                const std::vector<std::pair<Entry, std::string>>& changes,
                                const std::map<std::string, std::string>& values);

}  // namespace trainctl::settings
