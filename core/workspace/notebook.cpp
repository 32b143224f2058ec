#include "workspace/notebook.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "settings/sweep.hpp"
#include "workspace/notebook_file.hpp"

namespace trainctl::workspace {
namespace {

const Notebook& notebook_of(const Spec& spec) {
  if (!spec.notebook) throw Error(Fault::internal, "the job has no notebook");
  return *spec.notebook;
}

}  // namespace

std::string copy_of(const Spec& spec) {
  const auto copy = value_in(spec.env, notebook_copy_variable);
  return copy.empty() ? notebook_of(spec).path : copy;
}

std::string notebook_to_submit(const Spec& spec) {
  const auto& original = notebook_of(spec).path;
  const bool has_gone = !os::exists(original) && os::exists(copy_of(spec));
  return read_notebook(has_gone ? copy_of(spec) : original).dump();
}

settings::Cells cells_of(const Spec& spec) {
  Json document;
  try {
    document = read_notebook(copy_of(spec));
  } catch (const Error&) {
    return {};
  }
  const auto& language = member(member(document["metadata"], "kernelspec"), "language");
  if (language.is_string() && !lower(language.get<std::string>()).starts_with("python")) return {};
  settings::Cells cells;
  for (std::size_t index = 0; index < document["cells"].size(); ++index) {
    const auto& cell = document["cells"][index];
    const auto& tags = member(cell["metadata"], "tags");
    const auto has = [&](const char* tag) { return std::find(tags.begin(), tags.end(), Json(tag)) != tags.end(); };
    if (cell["cell_type"] == "code" && !has("skip-execution"))
      cells.push_back({index, source_of(cell).value_or(""), has("parameters"), has("injected-parameters")});
  }
  return cells;
}

std::string output_of(const Spec& spec, JobId job) {
  const auto& notebook = notebook_of(spec);
  auto path = notebook.output.empty()
                  ? os::parent_of(notebook.path)
                  : settings::fill_path(notebook.output, {{"job_id", std::to_string(job)}, {"name", spec.name}});
  if (notebook.output.empty() || path.ends_with('/'))
    path += strf("{}{}.job{}.ipynb", path.ends_with('/') ? "" : "/", stem(notebook.path), job);
  return path;
}

void settle_paths(Notebook& notebook) {
  const auto plain = [](const std::string& path) {
    return path_from(os::resolve_path(os::parent_of(path)), base_name(path));
  };
  notebook.path = plain(notebook.path);
  if (notebook.output.empty() || notebook.output.ends_with('/')) return;
  notebook.output = os::is_folder(notebook.output) ? os::resolve_path(notebook.output) + "/" : plain(notebook.output);
}

void check_output(const Spec& spec) {
  std::set<std::string> outputs;
  const auto original = os::resolve_path(notebook_of(spec).path);
  JobId job = 0;  // Ids below 0 give names that no existing file has.
  for (const auto& values : settings::combinations(spec)) {
    const auto path = output_of(settings::member_of(spec, values), --job);
    const auto file = os::identity_of(path);
    if (os::resolve_path(path) == original || (!file.empty() && file == os::identity_of(original)))
      throw Error(
          Fault::bad_file,
          path + ": `output` is the notebook itself, which trainctl never changes; name another file, or leave it out");
    if (!outputs.insert(path).second)
      throw Error(Fault::bad_file,
                  path + ": several jobs of the sweep would write this `output`; put {job_id} in it, or leave it out");
  }
}

NotebookDraft::NotebookDraft(const std::string& folder, const std::string& text) {
  static std::atomic<std::int64_t> count = 0;
  path_ = strf("{}/{}.ipynb", folder, ++count);
  os::make_folders(folder);
  try {
    os::replace_file(path_, text);
    os::sync_path(path_);
  } catch (const std::system_error&) {
    ::unlink(path_.c_str());
    throw;
  }
}

NotebookDraft::~NotebookDraft() { ::unlink(path_.c_str()); }

void NotebookDraft::discard_all(const std::string& folder) {
  for (const auto& name : os::list_folder(folder)) ::unlink(path_from(folder, name).c_str());
}

std::vector<std::string> NotebookDraft::copy_into(const std::vector<std::string>& folders) const {
  std::vector<std::string> copies;
  copies.reserve(folders.size());
  for (const auto& folder : folders) {
    const auto& copy = copies.emplace_back(folder + "/notebook.ipynb");
    os::make_folders(folder);
    ::unlink(copy.c_str());  // Left by a submission that was not stored.
    if (::link(path_.c_str(), copy.c_str()) == 0) continue;
    const auto text = os::try_read_file(path_);
    if (!text) os::throw_errno("read", path_);
    os::replace_file(copy, *text);
    os::sync_path(copy);
  }
  for (const auto& folder : folders) os::sync_path(folder);
  const auto parent = os::parent_of(folders.at(0));
  for (const auto& folder : {parent, os::parent_of(parent)}) os::sync_path(folder);
  return copies;
}

}  // namespace trainctl::workspace
