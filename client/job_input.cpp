#include "client/job_input.hpp"

#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "client/terminal.hpp"
#include "diagnose/rule_table.hpp"
#include "jobfile/encoding.hpp"
#include "jobfile/job_file.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/settings_file.hpp"
#include "os/allocation.hpp"
#include "os/file.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "os/traits.hpp"
#include "os/variables.hpp"
#include "settings/code_places.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::client {
namespace {

jobfile::SpecBuilder new_builder(Spec defaults) {
  try {
    return {std::move(defaults), os::resolve_path("."), os::variable("HOME")};
  } catch (const std::system_error& error) {
    throw Error(Fault::usage, strf("{}; change to a folder that exists", error.what()));
  }
}

void apply_file(jobfile::SpecBuilder& builder, const std::string& path) {
  if (lower(path).ends_with(".ipynb")) {
    builder.apply_notebook(path);
    return;
  }
  if (path.ends_with(".py") || path.ends_with(".sh")) {
    throw Error(Fault::bad_file, strf("{0}: this is a script, not a job file; to run it, end with `-- {1} {0}`", path,
                                      path.ends_with(".py") ? "python" : "bash"));
  }
  auto text = jobfile::read_document(path == "-" ? "/dev/stdin" : path);
  if (!text) throw Error(Fault::bad_file, strf("{}: there is no such file; a command to run goes after `--`", path));
  builder.apply_file(path == "-" ? "/dev/stdin" : path, std::move(*text));
}

Spec finish(jobfile::SpecBuilder& builder, const Options& options) {
  for (const auto& [assignment, source] : options.overrides) builder.apply_override(assignment, source);
  Spec spec = builder.finish();
  settings::check_values_stay_text(spec);
  if (spec.executor->has_queue && !os::allocation().empty()) {
    const auto noun = os::allocation_noun();
    const auto way_out = strf("with TRAINCTL_ALLOCATION= before `trainctl`, it becomes a {} of its own", noun);
    if (spec.nodes > 1)
      throw Error(Fault::usage,
                  strf("inside a {}, a job has one node unless its command has an srun; {}", noun, way_out));
    remark(strf("it runs inside this {}, so its `{}:` keys do not apply; {}", noun, spec.executor->name, way_out));
    spec.executor = &executor_kinds().front();
  }
  spec.workdir = os::resolve_path(spec.workdir);
  if (spec.notebook) {
    workspace::settle_paths(*spec.notebook);
    workspace::notebook_to_submit(spec);
    workspace::check_output(spec);
  }
  if (!os::is_folder(spec.workdir)) {
    throw Error(Fault::bad_file, strf("{}: the work folder {} {}", builder.origin_of("workdir"), spec.workdir,
                                      os::exists(spec.workdir) ? "is not a folder" : "does not exist"));
  }
  return spec;
}

}  // namespace

Spec load_spec(const Options& options, const os::Paths& paths) {
  if (options.file.empty() == !options.command) {
    throw Error(Fault::usage, options.command ? "give a job file or a command after `--`, not both"
                                              : "give a job file, or a command after `--`");
  }
  auto builder = new_builder(jobfile::load_settings(paths.settings()).defaults);
  if (options.command) {
    builder.apply_command(*options.command);
  } else {
    apply_file(builder, options.file);
  }
  return finish(builder, options);
}

Spec amend_spec(const Json& document, const Options& options) {
  auto builder = new_builder({});
  builder.apply_json(document);
  return finish(builder, options);
}

Submitter capture_submitter(const Spec& spec) {
  Submitter submitter{os::own_variables(), os::capture_traits()};
  auto& environment = submitter.environment;
  // As `cd` would; a PWD that leads to the same folder through a link is kept.
  if (const auto pwd = environment.find("PWD"); pwd != environment.end()) {
    if (!pwd->second.starts_with('/') || os::resolve_path(pwd->second) != spec.workdir) pwd->second = spec.workdir;
  }
  return submitter;
}

std::vector<Warning> doubts_about(const Spec& spec, const Submitter& submitter, const os::Paths& paths) {
  std::vector<Warning> doubts;
  const auto& program = spec.command.words.at(0);
  if (!spec.command.shell && jobfile::find_placeholders(program).empty() &&
      !os::find_program(program, value_in(base_environment(spec, submitter), "PATH"), spec.workdir)) {
    doubts.push_back(
        {"program_missing",
         spec.notebook
             ? "papermill, which runs the notebook, is not on the PATH; unless `python` can import it, activate the "
               "right environment, or `pip install papermill ipykernel`"
             : strf("the program `{}` was not found; the job will fail unless it is there when the job starts",
                    program)});
  }
  if (os::logout_ends_processes()) {
    doubts.push_back({"logout",
                      "jobs are ended when you log out of this machine; to keep them running, run `loginctl "
                      "enable-linger`, and then `trainctl service install`"});
  }
  for (const auto& problem : diagnose::load_rules(paths.rules()).problems) doubts.push_back({"broken_rule", problem});
  return doubts;
}

}  // namespace trainctl::client
