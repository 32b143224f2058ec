#include "jobfile/job_file.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "jobfile/encoding.hpp"
#include "jobfile/field.hpp"
#include "jobfile/job_schema.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/script_lines.hpp"
#include "jobfile/shell_commands.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {
namespace {

[[noreturn]] void refuse(const std::string& where, std::string_view problem) {
  throw Error(Fault::bad_file, strf("{}: {}", where, problem));
}

/// The script's name if the command has one, else the program's.
std::string name_for(const Command& command) {
  if (const auto scripts = scripts_in(command); !scripts.empty()) return stem(scripts[0]);
  const auto first = trim(command.words[0]);
  return base_name(std::string(command.shell ? first.substr(0, first.find_first_of(" \n;")) : first));
}

/// The value is text, unless it is a YAML list or map for a key that can take one.
Node override_value(const std::string& first_key, const std::string& value, bool nested) {
  const bool is_text = first_key == "name" || first_key == "workdir" || (first_key == "env" && nested);
  const auto trimmed = trim(value);
  const bool is_list = trimmed.starts_with('[') && trimmed.ends_with(']');
  const bool is_quoted = first_key == "parameters" && (trimmed.starts_with('"') || trimmed.starts_with('\''));
  const bool is_path = first_key == "notebook" || first_key == "output";
  if (!is_text && !is_path && (is_list || is_quoted || (trimmed.starts_with('{') && trimmed.ends_with('}')))) {
    try {
      auto node = parse_yaml(value);
      if (first_key != "command" || node.kind == Node::Kind::list) return node;
    } catch (const Invalid&) {
      if (first_key != "command") throw;
    }
  }
  return {.kind = Node::Kind::scalar, .text = value};
}

enum class Filling : std::uint8_t { none, text, shell };

/// What each text adds to a sweep's size beyond its bytes, for a job that has very many texts.
constexpr std::size_t cost_of_a_text = 8;

/// Visits the texts that a job can have many of, or long ones, and says how their placeholders are filled.
void for_each_text(const Spec& spec, const std::function<void(const std::string&, Filling)>& visit) {
  const auto visit_list = [&](const std::vector<std::string>& texts, Filling filling) {
    for (const auto& text : texts) visit(text, filling);
  };
  const auto visit_map = [&](const std::map<std::string, std::string>& texts, Filling filling) {
    for (const auto& [name, text] : texts) {
      visit(name, Filling::none);
      visit(text, filling);
    }
  };
  visit_list(spec.command.words, spec.command.shell ? Filling::shell : Filling::text);
  for (const auto* list : {&spec.expect, &spec.checkpoint.globs, &spec.checkpoint.args})
    visit_list(*list, Filling::text);
  for (const auto* list : {&spec.after, &spec.queue.setup, &spec.queue.args}) visit_list(*list, Filling::none);
  visit_map(spec.env, Filling::text);
  visit_map(spec.queue.options, Filling::none);
  for (const auto& [setting, place] : spec.knobs) visit(place, Filling::none);
  visit(spec.notify.webhook, Filling::none);
  if (spec.notify.command) visit_list(spec.notify.command->words, Filling::none);
  if (!spec.notebook) return;
  visit_map(spec.notebook->parameters, Filling::text);
  visit_list({spec.notebook->kernel, spec.notebook->output}, Filling::none);
}

bool is_blank(const std::string& text) { return normalize_key(text).empty(); }

/// A text that must not be empty, but would be for some job of the sweep. The store could not read that job back.
std::optional<std::string> text_emptied_by_sweep(const Spec& spec) {
  std::vector<std::string> blank_keys;
  for (const auto& [key, values] : spec.sweep) {
    if (std::ranges::any_of(values, is_blank)) blank_keys.push_back(key);
  }
  std::vector<std::string> program;
  if (!spec.command.shell && !spec.command.words.empty()) program.push_back(spec.command.words[0]);
  for (const auto* texts : {&std::as_const(program), &spec.expect, &spec.checkpoint.globs, &spec.checkpoint.args}) {
    for (const auto& text : *texts) {
      auto rest = text;
      for (const auto& key : blank_keys) rest = replace_all(rest, strf("{{{}}}", key), "");
      if (is_blank(rest)) return text;
    }
  }
  return std::nullopt;
}

/// To bash a no-break space is part of a word, which is seldom what someone who pasted the command wants.
bool has_bare_no_break_space(const Command& command) {
  constexpr std::string_view no_break = "\xC2\xA0";
  if (!command.shell || !contains(command.words[0], no_break)) return false;
  const std::string_view script = command.words[0];
  bool found = false;
  scan_shell(script, [&](const ShellPiece& piece) {
    found = found || (piece.quoting == Quoting::none && script.substr(piece.offset).starts_with(no_break));
  });
  return found;
}

/// For the scripts under `command`, `notify.command` and `slurm.setup`.
void check_scripts(const Node& map, std::string_view source) {
  for (const auto& node : map.children) {
    const auto key = normalize_key(node.key);
    if (key == "notify" || key == "slurm") check_scripts(node, source);
    if (key != "command" && key != "setup") continue;
    std::vector<std::string> words;
    words.reserve(node.children.size());
    for (const auto& word : node.children) words.push_back(word.text);
    const auto script = first_script_among(words);
    if (words.empty()) check_script_lines(node.text, source, node.line);
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (i == script || (key == "setup" && words[i].find_first_of("#\n\\") != std::string::npos))
        check_script_lines(words[i], source, node.children[i].line);
    }
  }
}

void forget_lines(Node& node) {
  node.line = 0;
  for (auto& child : node.children) forget_lines(child);
}

}  // namespace

SpecBuilder::SpecBuilder(Spec defaults, std::string current_folder, std::string home)
    : spec_(std::move(defaults)), current_folder_(std::move(current_folder)), home_(std::move(home)) {}

std::string SpecBuilder::absolute(const std::string& path, const std::string& folder) const {
  if (!home_.empty() && (path == "~" || path.starts_with("~/"))) return home_ + path.substr(1);
  return path_from(folder, path);
}

void SpecBuilder::apply(const Node& document, const std::string& source, const std::string& folder) {
  read_job(Field(document), spec_);
  spec_.workdir = spec_.workdir.empty() ? folder : absolute(spec_.workdir, folder);
  if (auto& notebook = spec_.notebook) {
    // A file's paths start at the work folder, as those in its command would; an option's, where it was typed.
    for (auto* path : {&notebook->path, &notebook->output}) {
      if (!path->empty()) *path = absolute(*path, source == source_ ? spec_.workdir : folder);
    }
  }
  for (const auto& child : document.children) {
    const auto key = normalize_key(child.key);
    origins_[key] = place(source, child.line);
    if (key != "env") continue;
    for (const auto& entry : child.children) origins_["env." + entry.key] = place(source, entry.line);
  }
}

void SpecBuilder::apply_file(const std::string& path, std::string text) {
  source_ = path;
  // A pipe has no folder or name worth having.
  const bool is_stream = path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/") || path == "/dev/stdin";
  const auto full_path = absolute(path, current_folder_);
  if (!is_stream) file_name_ = stem(path);
  try {
    const auto document = parse_yaml(text);
    if (document.kind == Node::Kind::null) refuse(path, "the file is empty; a job file needs at least `command:`");
    apply(document, path, is_stream ? current_folder_ : full_path.substr(0, full_path.rfind('/') + 1) + ".");
    check_scripts(document, normalize_text(std::move(text)));
  } catch (const Invalid& error) {
    refuse(place(path, error.line()), error.what());
  }
  if (has_bare_no_break_space(spec_.command)) {
    refuse(origin_of("command"),
           "`command` has a no-break space, as text copied from a web page does; use a plain one, or put it in quotes");
  }
}

void SpecBuilder::apply_command(std::vector<std::string> words) {
  source_ = "the command";
  if (words.empty() || words[0].empty()) refuse(source_, "no program follows `--`");
  spec_.command = {std::move(words), false};
  is_typed_ = true;
  spec_.workdir = current_folder_;
}

void SpecBuilder::apply_notebook(const std::string& path) {
  source_ = path;
  const auto full_path = absolute(path, current_folder_);
  spec_.notebook = {.path = full_path};
  spec_.workdir = full_path.substr(0, full_path.rfind('/') + 1) + ".";
}

void SpecBuilder::apply_json(const Json& document) {
  try {
    apply(node_from_json(document), source_, "");
  } catch (const Invalid& error) {
    refuse(source_, error.what());
  }
}

void SpecBuilder::apply_override(const std::string& assignment, const std::string& source) {
  const auto equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) refuse(source, "write KEY=VALUE, as in --set retry.max_attempts=3");
  auto keys = split(assignment.substr(0, equals), '.');
  const auto first_key = normalize_key(keys[0]);
  if ((first_key == "env" || first_key == "sweep") && keys.size() > 2)
    keys = {first_key, join({keys.begin() + 1, keys.end()}, ".")};
  if (keys.size() > 8) refuse(source, "no key of the job file is nested this deep");
  try {
    Node node = override_value(first_key, assignment.substr(equals + 1), keys.size() > 1);
    forget_lines(node);
    for (; !keys.empty(); keys.pop_back()) {
      node.key = keys.back();
      Node parent{.kind = Node::Kind::map};
      parent.children.push_back(std::move(node));
      node = std::move(parent);
    }
    apply(node, source, current_folder_);
  } catch (const Invalid& error) {
    refuse(source, error.what());
  }
}

std::string SpecBuilder::origin_of(const std::string& key) const {
  auto found = origins_.find(key);
  if (found == origins_.end()) found = origins_.find(key.substr(0, key.find('.')));
  return found == origins_.end() ? source_ : found->second;
}

void SpecBuilder::check_placeholders(const std::string& key, const std::string& text, bool shell) const {
  for (const auto& use : shell ? find_shell_placeholders(text) : find_placeholders(text)) {
    const auto& name = use.name;
    if (std::ranges::any_of(spec_.sweep, [&](const auto& swept) { return swept.first == name; })) continue;
    if (name == "checkpoint" && key == "checkpoint.glob") {
      refuse(origin_of(key), "{checkpoint} stands for a file that `checkpoint.glob` found, and cannot be in it");
    }
    if (name == "checkpoint" && spec_.checkpoint.globs.empty()) {
      refuse(origin_of(key),
             "{checkpoint} has no value; add `checkpoint: {glob: ...}` to the job file, or write \\{checkpoint} for "
             "that text");
    }
    if (const auto setting = named<Setting>(name);
        setting && setting != Setting::device && !spec_.values.text(*setting)) {
      refuse(
          origin_of(key),
          strf("{{{0}}} has no value; add `{0}:` to the job file, or --set {0}=VALUE, or write \\{{{0}}} for that text",
               name));
    }
  }
}

void SpecBuilder::check_sweep() const {
  constexpr std::size_t most_jobs = 10'000;
  constexpr std::size_t most_text = 32 * mib;
  if (spec_.sweep.empty()) return;
  std::size_t jobs = 1;
  std::vector<std::string> keys;
  keys.reserve(spec_.sweep.size());
  for (const auto& [key, values] : spec_.sweep) {
    keys.push_back(key);
    jobs *= values.size();
    if (jobs > most_jobs) refuse(origin_of("sweep"), "the sweep is over the limit of 10,000 jobs");
  }

  std::map<std::string, std::size_t> uses;
  auto size = spec_.name.size() + spec_.workdir.size() + spec_.values.device().value_or("").size();
  for_each_text(spec_, [&](const std::string& text, Filling filling) {
    size += text.size() + cost_of_a_text;
    if (filling == Filling::none) return;
    for (const auto& use : (filling == Filling::shell ? find_shell_placeholders : find_placeholders)(text, keys))
      ++uses[use.name];
  });
  for (const auto& [key, values] : spec_.sweep) {
    if (uses[key] == 0)
      refuse(origin_of("sweep"),
             strf("the sweep's `{0}` is not used, so its jobs would be alike; put {{{0}}} in {1}", key,
                  spec_.notebook ? strf("`parameters`, as in `{0}: {{{0}}}`", key) : "the command"));
    size += (uses[key] + 1) * std::ranges::max(values, {}, &std::string::size).size();
  }
  if (jobs * size > most_text)
    refuse(origin_of("sweep"), "the commands and settings of the sweep's jobs are over the limit of 32 MiB together");
  if (const auto text = text_emptied_by_sweep(spec_))
    refuse(origin_of("sweep"), strf("an empty value of the sweep would leave nothing of `{}`", shorten(*text, 60)));
}

void SpecBuilder::check_notebook(const Notebook& notebook) const {
  for (const char* key : {"parameters", "kernel", "output"}) {
    if (notebook.path.empty() && origins_.contains(key))
      refuse(origin_of(key), strf("`{}` is for a notebook, and the job has no `notebook`", key));
  }
  if (!spec_.command.words.empty()) refuse(origin_of("command"), "a job has a `command` or a `notebook`, not both");
  if (spec_.nodes > 1) refuse(origin_of("resources"), "a notebook runs on one node; remove `resources.nodes`");
  if (!spec_.checkpoint.args.empty()) {
    refuse(origin_of("checkpoint"), "a notebook takes no `checkpoint.args`; put {checkpoint} in `parameters` instead");
  }
  for (const auto& [name, value] : notebook.parameters) check_placeholders("parameters", value, false);
  for (const auto& use : find_placeholders(notebook.output)) {
    const auto names_use = [&](const auto& swept) { return swept.first == use.name; };
    if (use.name != "job_id" && use.name != "name" && std::ranges::none_of(spec_.sweep, names_use))
      refuse(origin_of("output"), strf("`output` takes {{job_id}}, {{name}} and a sweep's keys, not {{{}}}", use.name));
  }
}

Spec SpecBuilder::finish() const {
  if (spec_.notebook) check_notebook(*spec_.notebook);
  if (spec_.command.words.empty() && !spec_.notebook) refuse(source_, "`command` is missing (or `notebook`)");
  if (!spec_.workdir.starts_with('/')) refuse(origin_of("workdir"), "`workdir` must be an absolute path");
  if (spec_.gpus == 0 && spec_.gpu_memory)
    refuse(origin_of("resources"), "`resources.gpu_memory` needs a GPU, and `resources.gpus` is 0");
  if (spec_.nodes > 1 && !spec_.executor->is_remote)
    refuse(origin_of("resources"), "`resources.nodes` above 1 needs `executor: slurm`");
  check_sweep();
  if (spec_.min_batch_size > spec_.values.batch_size().value_or(INT64_MAX)) {
    refuse(origin_of("batch_size"),
           strf("`batch_size` needs a `start` of at least its `min`, {}", spec_.min_batch_size));
  }
  for (const auto& word : spec_.command.words) check_placeholders("command", word, spec_.command.shell);
  for (const auto& [name, value] : spec_.env) check_placeholders("env." + name, value, false);
  for (const auto& path : spec_.expect) check_placeholders("expect", path, false);
  if (spec_.checkpoint.globs.empty() && !spec_.checkpoint.args.empty()) {
    refuse(origin_of("checkpoint"),
           "`checkpoint.args` needs a `checkpoint.glob`, which says where the checkpoints are");
  }
  for (const auto& glob : spec_.checkpoint.globs) check_placeholders("checkpoint.glob", glob, false);
  for (const auto& word : spec_.checkpoint.args) check_placeholders("checkpoint", word, false);

  Spec spec = spec_;
  if (spec.notebook) spec.command = {{"papermill", base_name(spec.notebook->path)}};
  // Whoever types {name} and gives the job none means those very characters, as in a prompt's template.
  if (is_typed_ && spec.name.empty()) {
    const auto script = first_script_among(spec.command.words);
    for (auto& word : spec.command.words) {
      const bool is_shells = script && &word == &spec.command.words[*script];
      const auto places = is_shells ? find_shell_placeholders(word, {"name"}) : find_placeholders(word, {"name"});
      std::for_each(places.rbegin(), places.rend(), [&](const Placeholder& place) { word.insert(place.offset, "\\"); });
    }
  }
  if (spec.name.empty()) {
    const auto own_name = spec.notebook ? stem(spec.notebook->path) : name_for(spec.command);
    spec.name = shorten(trim(file_name_.empty() ? own_name : file_name_), 100);
    if (spec.name.find_first_not_of("0123456789") == std::string::npos) spec.name.insert(0, "job");
  }
  return spec;
}

Spec spec_from_json(const Json& document, Spec defaults) {
  SpecBuilder builder(std::move(defaults), "", "");
  builder.apply_json(document);
  return builder.finish();
}

}  // namespace trainctl::jobfile
