#include "executors/slurm/commands.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "attempt/fields.hpp"
#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "executors/outcome.hpp"
#include "executors/slurm/batch.hpp"
#include "os/file.hpp"
#include "os/lock.hpp"
#include "os/process.hpp"
#include "os/subprocess.hpp"

namespace trainctl::executors::slurm {
namespace {

using Kind = HandOver::Kind;

constexpr Millis patience(120'000);
constexpr std::int64_t output_to_read = 16 * kib;

os::SubprocessResult run(std::vector<std::string> command, const Environment& environment) {
  return os::run_program({.arguments = std::move(command), .environment = environment, .limit = patience});
}

void write_durably(const Folder& folder, const std::string& path, const std::string& text) {
  os::replace_file(path, text);
  const auto job_folder = os::parent_of(folder.path);
  for (const auto& part : {path, folder.path, job_folder, os::parent_of(job_folder)}) os::sync_path(part);
}

std::vector<std::string> stored(const Folder& folder, std::string_view key) {
  const auto text = os::try_read_file(folder.slurm_environment());
  return text ? attempt::Fields::parse(*text).all(key) : std::vector<std::string>();
}

void write_files(const Handle& handle, const Launch& launch, const std::string& shim) {
  const Folder folder{{handle.folder}};
  attempt::Fields call;
  for (const auto& [name, value] : sbatch_environment(launch.record.environment))
    call.add("variable", strf("{}={}", name, value));
  for (const auto& word : sbatch_command(launch, folder.path)) call.add("word", word);
  write_durably(folder, folder.slurm_environment(), call.serialize());

  auto record = launch.record;
  record.arguments = node_command(launch);
  record.environment.clear();  // The job's comes through Slurm, which adds to it.
  // srun answers SIGTERM by killing its tasks, so they are signalled past it.
  if (launch.spec.nodes > 1)
    record.signal_command = {"/bin/sh", "-c", R"(exec scancel --signal="$1" "$SLURM_JOB_ID")", "sh"};
  write_durably(folder, folder.launch(), record.serialize());
  os::replace_file(folder.batch_script(), batch_script(shim, handle));
  for (const auto& path : {folder.control(), folder.log()}) os::open_file(path, O_WRONLY | O_CREAT);
}

std::string cluster_of(const Environment& environment) {
  auto key = os::find_program("squeue", value_in(environment, "PATH"), "/").value_or("");
  for (const char* name : {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS"})
    key += "\n" + value_in(environment, name);
  return key;
}

/// Throws if it cannot tell, since "none" would have the attempt submitted again.
std::optional<std::int64_t> id_in(const std::string& path) {
  if (!os::may_exist(path)) return std::nullopt;
  return read_job_id(os::read_all(os::open_file(path, O_RDONLY).get()));
}

/// sbatch takes a held job without looking whether any nodes suit it. Returns what it would have said, if none do.
std::optional<std::string> misfit_of(const Folder& folder, const Environment& environment) {
  auto command = stored(folder, "word");
  if (command.empty()) return std::nullopt;
  std::ranges::replace(command, std::string("--hold"), std::string("--test-only"));
  const auto errors = run(std::move(command), environment).errors;
  return contains(errors, "node configuration is not available") ? std::optional(in_brief(errors)) : std::nullopt;
}

/// sbatch holds the lock and writes to a file, so that a daemon which follows a crash can wait for it and read that.
std::string submit(const Folder& folder, Launch launch, const Environment& environment, int lock) {
  const auto& workdir = launch.spec.workdir;
  // A suspect node is better than none.
  if (!launch.faulty_nodes.empty() && misfit_of(folder, environment)) launch.faulty_nodes.clear();
  const auto answer = os::open_file(folder.sbatch_answer(), O_WRONLY | O_CREAT | O_TRUNC);
  const auto result = os::run_program({.arguments = sbatch_command(launch, folder.path),
                                       .environment = environment,
                                       .folder = os::is_folder(workdir) ? workdir : "/",
                                       .limit = patience,
                                       .output_file = answer.get(),
                                       .kept = lock});
  if (id_in(folder.sbatch_answer())) return "";
  if (!launch.faulty_nodes.empty() && !may_pass(result.errors)) {
    launch.faulty_nodes.clear();
    return submit(folder, launch, environment, lock);
  }
  // It exits with 255 for an option that it cannot read.
  if (result.status > 128 && result.status != 255) return "sbatch was killed; try again";
  return trim(result.errors).empty() ? "sbatch gave no job id" : in_brief(result.errors);
}

}  // namespace

HandOver hand_over(const Handle& handle, const std::optional<Launch>& launch, const std::string& shim,
                   HandOverOptions options) {
  const Folder folder{{handle.folder}};
  os::make_folders(folder.path);
  const auto lock = os::try_inheritable_lock(folder.lock());
  if (!lock) return {.kind = Kind::later, .words = "an earlier sbatch has not ended"};

  HandOver result{.id = id_in(folder.slurm_id())};
  const bool was_committed = result.id.has_value();
  if (!result.id) result.id = id_in(folder.sbatch_answer());
  const bool submits = !result.id && launch;
  if (launch && submits) write_files(handle, *launch, shim);
  result.environment = os::variables_in(stored(folder, "variable"));
  result.cluster = cluster_of(result.environment);
  if (launch && submits) {
    result.words = submit(folder, *launch, result.environment, lock.get());
    result.id = id_in(folder.sbatch_answer());
  }
  if (!result.id) {
    result.kind = !submits ? Kind::never_started : (may_pass(result.words) ? Kind::later : Kind::refused);
    return result;
  }

  const auto id = std::to_string(result.id.value_or(0));
  if (!was_committed) write_durably(folder, folder.slurm_id(), id + "\n");
  result.was_released = os::exists(folder.slurm_released()) || os::exists(folder.claim());
  const auto misfit = options.check_fit ? misfit_of(folder, result.environment) : std::nullopt;
  if (misfit) {
    result.kind = cancel(result.environment, {result.id.value_or(0)}) ? Kind::refused : Kind::later;
    result.words = *misfit;
    return result;
  }
  if (options.hold_again && !os::exists(folder.claim()) && (result.was_released || was_committed)) {
    // The mark goes first, so that a crash leaves a job that can be released.
    ::unlink(folder.slurm_released().c_str());
    result.words = in_brief(run({"scontrol", "uhold", id}, result.environment).errors);
    if (may_pass(result.words)) result.kind = Kind::later;
  }
  if (options.keep_held || result.was_released) return result;
  const auto release = run({"scontrol", "release", id}, result.environment);
  // It may have been released before, and have begun or ended since.
  if (release.succeeded() || mentions_any(release.errors, {"already", "invalid job id", "no longer pending"})) {
    os::open_file(folder.slurm_released(), O_WRONLY | O_CREAT);
  } else {
    result.kind = Kind::later;
    result.words = "it could not be released: " + in_brief(release.errors);
  }
  return result;
}

Answer query(const Environment& environment) {
  const auto result = run({"squeue", "--noheader", "--all", "--states=all", strf("--user={}", ::getuid()),
                           strf("--format={}", queue_format)},
                          environment);
  if (result.succeeded()) return {read_queue(result.output)};
  return {.problem = trim(result.errors).empty() ? "squeue failed" : in_brief(result.errors)};
}

bool cancel(const Environment& environment, const std::vector<std::int64_t>& ids) {
  std::vector<std::string> command{"scancel", "--quiet"};
  for (const auto id : ids) command.push_back(std::to_string(id));
  const auto result = run(std::move(command), environment);
  return result.status && !may_pass(result.errors);
}

std::string nodes_down_among(const Environment& environment, const std::string& nodes) {
  if (!has_several(nodes)) return nodes;
  const auto result =
      run({"sinfo", "--noheader", "--all", "--nodes=" + nodes, "--states=down,drain,fail,no_respond", "--format=%N"},
          environment);
  return result.succeeded() ? replace_all(trim(result.output), "\n", ",") : "";
}

void leave_requests(const Handle& handle, std::string_view requests) {
  const auto path = Folder{{handle.folder}}.control();
  if (os::write_all(os::open_file(path, O_WRONLY | O_APPEND | O_CREAT).get(), requests) != requests.size())
    os::throw_errno("write", path);
}

Traces read_traces(const Handle& handle, bool has_ended) {
  const Folder folder{{handle.folder}};
  // Listing the folder also makes NFS forget which files were missing.
  const auto names = os::list_folder(folder.path);
  const auto has = [&](const std::string& path) { return std::ranges::count(names, base_name(path)) > 0; };
  Traces traces;
  if (const auto time = has(folder.claim()) ? os::change_time(folder.claim()) : std::nullopt) {
    traces.started = Time(std::chrono::floor<Millis>(std::chrono::nanoseconds(*time)));
    traces.nodes = os::try_read_file(folder.claim()).value_or("");
  }
  if (has(folder.silence())) traces.silence = silence_in(folder);
  if (has(folder.exit_record())) traces.record = recorded_outcome(folder);
  if (const auto output = has_ended || traces.record ? os::try_open(folder.slurm_output(), O_RDONLY) : os::Fd()) {
    const auto start = std::max<std::int64_t>(os::file_size(output.get()) - output_to_read, 0);
    traces.output = os::read_at(output.get(), start, output_to_read);
  }
  return traces;
}

void fence(const Handle& handle) {
  const Folder folder{{handle.folder}};
  // Unchecked: Slurm has ended the job too, and a full disk must not keep its outcome back.
  os::write_all(os::try_open(folder.control(), O_WRONLY | O_APPEND).get(), {&attempt::lost_request, 1});
}

}  // namespace trainctl::executors::slurm
