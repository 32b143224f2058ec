#include "workspace/notebook.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "config/parameters.hpp"
#include "knobs/sweep.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/paths.hpp"

namespace trainctl::workspace {
namespace {

constexpr int max_depth = 200;
constexpr std::size_t largest_notebook = 2 * gib;

[[noreturn]] void refuse(const std::string& path, std::string_view problem) {
  throw Error(Fault::bad_file, strf("{}: {}", path, problem));
}

/// Python writes NaN, Infinity and halves of characters, which JSON does not have.
std::string as_strict_json(std::string_view text) {
  const auto is_half = [&](std::size_t at, std::string_view digits) {
    const auto escape = lower(text.substr(std::min(at, text.size()), 4));
    return escape.size() == 4 && escape.starts_with("\\ud") && contains(digits, escape.substr(3));
  };
  std::string strict;
  strict.reserve(text.size());
  bool in_string = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto rest = text.substr(at);
    if (!in_string && (rest.starts_with("NaN") || rest.starts_with("Infinity"))) {
      strict += '0';
      at += rest[0] == 'N' ? 3 : 8;
    } else if (rest[0] != '\\') {
      in_string = in_string != (rest[0] == '"');
      strict += text[at++];
    } else if (const bool is_pair = is_half(at, "89ab") && is_half(at + 6, "cdef");
               is_pair || !is_half(at, "89abcdef")) {
      strict += rest.substr(0, is_pair ? 12 : 2);
      at += is_pair ? 12 : 2;
    } else {
      strict += "\\ufffd";
      at += 6;
    }
  }
  return strict;
}

Json parse_without_outputs(const std::string& path, const std::string& text) {
  // Values inside outputs are not kept. The parser's time grows with the square of the objects in a list.
  constexpr std::int64_t most_values = 500'000;
  constexpr std::int64_t most_objects = 20'000;
  std::int64_t values = 0;
  std::int64_t objects = 0;
  bool in_outputs = false;
  const auto keep = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth < 3 || (depth == 3 && event == Json::parse_event_t::key)) in_outputs = depth == 3 && value == "outputs";
    if (!in_outputs &&
        (++values > most_values || (event == Json::parse_event_t::object_end && ++objects > most_objects)))
      refuse(path, "the notebook is over the limit of 20,000 objects or 500,000 values, without its outputs");
    if (depth > max_depth) refuse(path, strf("values are nested deeper than the limit of {}", max_depth));
    return event != Json::parse_event_t::key || depth != 3 || value != "outputs";
  };
  if (auto document = Json::parse(text, keep, false); !document.is_discarded()) return document;
  values = objects = 0;
  try {
    return Json::parse(as_strict_json(text), keep);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    const auto cause = what.substr(what.find("] ") + 2);
    refuse(path, strf("this is not a notebook, or it is damaged ({}); {}", cause.substr(0, cause.find("; last read")),
                      contains(text, "\n<<<<<<< ") ? "resolve the merge conflict in it"
                                                   : "open it in Jupyter, and save it again"));
  }
}

/// Null where there is no such member.
const Json& member(const Json& value, const char* key) {
  static const Json nothing;
  return value.is_object() && value.contains(key) ? value[key] : nothing;
}

std::optional<std::string> source_of(const Json& cell) {
  const auto& source = member(cell, "source");
  if (!source.is_string() && !source.is_array()) return std::nullopt;
  std::string text;
  for (const auto& line : source) {
    if (!line.is_string()) return std::nullopt;
    text += line.get_ref<const std::string&>();
  }
  return text;
}

Json read_notebook(const std::string& path) {
  // Junk is refused by its first bytes, however large it is.
  auto text = platform::try_read_plain_file(path, 4096);
  const auto first = text ? text->find_first_not_of(std::string_view(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0", 10)) : 0;
  if (text && first != std::string::npos && (*text)[first] == '{') {
    if (const auto file = platform::try_open(path, O_RDONLY);
        file && std::cmp_greater(platform::file_size(file.get()), largest_notebook))
      refuse(path, "the notebook is over the limit of 2 GiB; clear its outputs");
    text = platform::try_read_plain_file(path, largest_notebook);
  }
  if (!text)
    refuse(path, platform::exists(path) ? "the notebook is empty, or cannot be read" : "there is no such notebook");
  auto document = parse_without_outputs(path, *text);
  const auto& version = member(document, "nbformat");
  if (version.is_number() && version != 4) {
    refuse(path,
           strf("the notebook is in format {}, not 4; `jupyter nbconvert --to notebook` converts it", version.dump()));
  }
  if (version != 4 || !member(document, "cells").is_array())
    refuse(path, "this is not a notebook: it lacks `nbformat` or a list of `cells`");
  if (!member(document, "metadata").is_object()) document["metadata"] = Json::object();
  if (!member(document, "nbformat_minor").is_number_integer()) document["nbformat_minor"] = 0;
  int number = 0;
  for (auto& cell : document["cells"]) {
    ++number;
    if (!member(cell, "cell_type").is_string() || !source_of(cell))
      refuse(path, strf("cell {} lacks a `cell_type` or a `source`; open it in Jupyter, and save it again", number));
    if (!member(cell, "metadata").is_object()) cell["metadata"] = Json::object();
    if (cell["cell_type"] == "code") cell.update({{"outputs", Json::array()}, {"execution_count", nullptr}});
  }
  return document;
}

const Notebook& notebook_of(const Spec& spec) {
  if (!spec.notebook) throw Error(Fault::internal, "the job has no notebook");
  return *spec.notebook;
}

std::string copy_of(const Spec& spec) {
  const auto copy = value_in(spec.env, notebook_copy_variable);
  return copy.empty() ? notebook_of(spec).path : copy;
}

Json failures_of(const Job& job) {
  Json failures = Json::array();
  for (const auto& attempt : job.attempts) {
    if (!attempt.diagnosis || !attempt.remedy) continue;
    failures.push_back({{"number", attempt.number},
                        {"cause", name_of(attempt.diagnosis->cause)},
                        {"summary", attempt.diagnosis->summary},
                        {"evidence", attempt.diagnosis->evidence},
                        {"remedy", name_of(*attempt.remedy)},
                        {"decision", attempt.decision}});
  }
  return failures;
}

Json history_of(const Occasion& occasion) {
  const Job none;
  const auto& job = occasion.record == nullptr ? none : *occasion.record;
  std::vector<std::string> in_force;
  in_force.reserve(occasion.settings.in_force.size());
  for (const Remedy remedy : occasion.settings.in_force) in_force.emplace_back(name_of(remedy));
  return {{"job", occasion.job},          {"attempt", occasion.attempt},
          {"failures", failures_of(job)}, {"learned_from", job.learned_from ? Json(*job.learned_from) : Json()},
          {"in_force", in_force},         {"altered", job.altered}};
}

}  // namespace

std::string notebook_to_submit(const Spec& spec) {
  const auto& original = notebook_of(spec).path;
  const bool has_gone = !platform::exists(original) && platform::exists(copy_of(spec));
  return read_notebook(has_gone ? copy_of(spec) : original).dump();
}

knobs::Cells cells_of(const Spec& spec) {
  Json document;
  try {
    document = read_notebook(copy_of(spec));
  } catch (const Error&) {
    return {};
  }
  const auto& language = member(member(document["metadata"], "kernelspec"), "language");
  if (language.is_string() && !lower(language.get<std::string>()).starts_with("python")) return {};
  knobs::Cells cells;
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
                  ? platform::parent_of(notebook.path)
                  : knobs::fill_text(notebook.output, {{"job_id", std::to_string(job)}, {"name", spec.name}});
  if (notebook.output.empty() || path.ends_with('/'))
    path += strf("{}{}.job{}.ipynb", path.ends_with('/') ? "" : "/", stem(notebook.path), job);
  return path;
}

void settle_paths(Notebook& notebook) {
  const auto plain = [](const std::string& path) {
    return path_from(platform::resolve_path(platform::parent_of(path)), base_name(path));
  };
  notebook.path = plain(notebook.path);
  if (notebook.output.empty() || notebook.output.ends_with('/')) return;
  notebook.output =
      platform::is_folder(notebook.output) ? platform::resolve_path(notebook.output) + "/" : plain(notebook.output);
}

void check_output(const Spec& spec) {
  std::set<std::string> outputs;
  const auto original = platform::resolve_path(notebook_of(spec).path);
  JobId job = 0;  // Below 0, they name no file that exists.
  for (const auto& values : knobs::combinations(spec)) {
    const auto path = output_of(knobs::member_of(spec, values), --job);
    const auto file = platform::identity_of(path);
    if (platform::resolve_path(path) == original || (!file.empty() && file == platform::identity_of(original)))
      refuse(path, "`output` is the notebook itself, which trainctl never changes; name another file, or leave it out");
    if (!outputs.insert(path).second)
      refuse(path, "several jobs of the sweep would write this `output`; put {job_id} in it, or leave it out");
  }
}

NotebookDraft::NotebookDraft(const std::string& folder, const std::string& text) {
  static std::atomic<std::int64_t> count = 0;
  path_ = strf("{}/{}.ipynb", folder, ++count);
  platform::make_folders(folder);
  try {
    platform::replace_file(path_, text);
    platform::sync_path(path_);
  } catch (const std::system_error&) {
    ::unlink(path_.c_str());
    throw;
  }
}

NotebookDraft::~NotebookDraft() { ::unlink(path_.c_str()); }

void NotebookDraft::discard_all(const std::string& folder) {
  for (const auto& name : platform::list_folder(folder)) ::unlink(path_from(folder, name).c_str());
}

std::vector<std::string> NotebookDraft::copy_into(const std::vector<std::string>& folders) const {
  std::vector<std::string> copies;
  copies.reserve(folders.size());
  for (const auto& folder : folders) {
    const auto& copy = copies.emplace_back(folder + "/notebook.ipynb");
    platform::make_folders(folder);
    ::unlink(copy.c_str());  // Left by a submission that was not stored.
    if (::link(path_.c_str(), copy.c_str()) == 0) continue;
    const auto text = platform::try_read_file(path_);
    if (!text) platform::throw_errno("read", path_);
    platform::replace_file(copy, *text);
    platform::sync_path(copy);
  }
  for (const auto& folder : folders) platform::sync_path(folder);
  const auto parent = platform::parent_of(folders.at(0));
  for (const auto& folder : {parent, platform::parent_of(parent)}) platform::sync_path(folder);
  return copies;
}

Command prepare_notebook(const Spec& spec, const knobs::NotebookChanges& changes, const Occasion& occasion,
                         Environment& environment) {
  static const std::vector<std::pair<std::string_view, std::string_view>> files{
#include "notebook_python.inc"
#include "notebook_shell.inc"
  };
  Json sources = Json::object();
  for (const auto& [index, source] : changes.sources) sources[std::to_string(index)] = source;
  const Json plan{{"kernel", notebook_of(spec).kernel},
                  {"parameters", config::parameters_document(changes.parameters)},
                  {"sources", std::move(sources)},
                  {"history", history_of(occasion)}};
  const auto folder = occasion.attempt_folder + "/notebook";
  platform::make_folders(folder);
  for (const auto& [name, source] : files) platform::replace_file(path_from(folder, name), source);
  platform::replace_file(folder + "/plan.json", to_display_json(plan));

  // Paths are bytes, which JSON cannot carry.
  environment[notebook_copy_variable] = copy_of(spec);
  environment["TRAINCTL_NOTEBOOK_ORIGINAL"] = notebook_of(spec).path;
  environment["TRAINCTL_NOTEBOOK_OUTPUT"] = output_of(spec, occasion.job);
  environment["TRAINCTL_NOTEBOOK_RUNNER"] = folder;
  return {{R"(. "$TRAINCTL_NOTEBOOK_RUNNER/start.sh")"}, true};
}

}  // namespace trainctl::workspace
