#include "supervisor/job_files.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "os/glob.hpp"
#include "outputs/obstruction.hpp"
#include "outputs/places.hpp"
#include "sources/serving.hpp"
#include "supervisor/launching.hpp"

namespace trainctl::supervisor {
namespace {

constexpr std::size_t most_rewritten = 64;
constexpr std::size_t most_saved = 12;

}  // namespace

outputs::CopyPlace copy_place_for(const os::Paths& paths, const Job& job) {
  const auto& attempt = job.attempts.back();
  // The token tells the jobs of two state folders apart.
  return {handle_of(paths, job.id, attempt).folder, job.workdir,
          strf("job-{}-before-attempt-{}-{}", job.id, attempt.number, attempt.token.substr(0, 4))};
}

std::vector<launch::Step> steps_of(const os::Paths& paths, const Job& job, const Attempt& attempt,
                                   const workspace::CommandText& command) {
  return launch::steps_of(launch::Family(handle_of(paths, job.id, attempt).folder, command), job.workdir);
}

std::optional<std::string> secure_files(const os::Paths& paths, const Job& job, const workspace::CommandText& command,
                                        const std::vector<Checkpoint>& found, bool resumes) {
  const auto& attempts = job.attempts;
  if (auto why = attempts.size() > 1 ? outputs::set_aside(attempts[attempts.size() - 2].set_aside) : std::nullopt)
    return why;

  std::set<std::string> files;
  for (const auto& attempt : attempts) {
    if (!attempt.diagnosis || attempt.diagnosis->cause == Cause::mismatch) continue;
    files.merge(outputs::checkpoints_of(steps_of(paths, job, attempt, command), job.workdir, attempt.has_trained()));
  }
  for (const auto& checkpoint : found) {
    for (auto& file : os::stamps_of(checkpoint.path)) files.insert(std::move(file.path));
  }
  const auto program = job.first.baseline.value_or(Observation{}).start.script;
  return outputs::keep_checkpoints(copy_place_for(paths, job), files, resumes ? std::optional(program) : std::nullopt);
}

std::optional<remedies::FinishedWork> finished_work(const std::vector<launch::Step>& steps,
                                                    const workspace::CommandText& command) {
  const auto finished = std::ranges::find_if(steps, [&](const launch::Step& step) {
    // A crash as Python shuts down comes after the observer has noted an exit with 0.
    const bool may_have_failed = &step == &steps.back() && std::ranges::none_of(steps, &launch::Step::has_failed) &&
                                 !command.goes_on_after(stem(step.program));
    return step.is_finished && !may_have_failed;
  });
  if (finished == steps.end()) return std::nullopt;
  auto failed = std::ranges::find_if(steps, &launch::Step::is_failed_training);
  if (failed == steps.end() && steps.back().has_failed) failed = steps.end() - 1;
  const auto last = std::ranges::find_if(steps.rbegin(), steps.rend(), &launch::Step::is_finished);
  const auto rest = command.rest_after(stem(last->program));
  remedies::FinishedWork work{.training = base_name(finished->program), .command = rest};
  if (failed != steps.end()) {
    work.failed_step = base_name(failed->program);
    // The rest of the command has the later steps too.
    if (!contains(rest, stem(failed->program)) || contains(rest, "$") || contains(rest, "{") ||
        failed->command.starts_with("cd "))
      work.command = failed->command;
  }
  return work;
}

std::vector<std::string> sources_written(const std::vector<launch::Step>& steps) {
  std::vector<std::string> found;
  for (const auto& step : steps) std::ranges::copy_if(step.written, std::back_inserter(found), sources::may_be_source);
  // A run's own folders hold many small JSON files, and lie deeper than its sources.
  std::ranges::stable_sort(found, {}, [](const std::string& path) { return std::ranges::count(path, '/'); });
  found.resize(std::min(found.size(), most_rewritten));
  return found;
}

std::vector<std::string> newest_of(const std::set<std::string>& checkpoints) {
  std::multimap<std::int64_t, std::string, std::greater<>> by_time;
  for (const auto& path : checkpoints) {
    if (outputs::looks_like_checkpoint(path)) by_time.emplace(os::last_write(path).value_or(0), path);
  }
  std::vector<std::string> newest;
  for (const auto& [time, path] : by_time) {
    if (newest.size() < most_saved) newest.push_back(path);
  }
  return newest;
}

}  // namespace trainctl::supervisor
