#include "supervisor/file_review.hpp"

#include <algorithm>

#include "base/paths.hpp"
#include "base/quoting.hpp"
#include "base/text.hpp"
#include "launch/completeness.hpp"
#include "logs/mask.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"
#include "outputs/places.hpp"
#include "supervisor/job_files.hpp"
#include "supervisor/launching.hpp"

namespace trainctl::supervisor {
namespace {

/// A process's arguments have what its shell put in the place of variables.
std::string without_secrets(std::string command, const Environment& environment) {
  constexpr std::size_t shortest = 6;
  for (const auto& [name, value] : environment) {
    if (value.size() >= shortest && contains(command, value) && logs::is_secret_variable(name, value))
      command = replace_all(replace_all(command, shell_quoted(value), value), value, strf("\"${}\"", name));
  }
  return logs::mask_secrets(command);
}

}  // namespace

FileReview::FileReview(const os::Paths& paths, const Job& job, const workspace::CommandText& command,
                       std::vector<launch::Step> steps, PostMortem& result)
    : paths_(&paths), job_(&job), command_(&command), steps_(std::move(steps)), result_(&result) {}

std::string FileReview::shown(const std::string& path) const {
  return path_below(os::resolve_path(job_->workdir), path);
}

void FileReview::look_for_obstruction(std::string last_words, const std::vector<std::string>& used_paths) {
  const auto& attempts = job_->attempts;
  if (attempts.size() < 2) return;
  for (const auto& [from, to, was_there] : attempts[attempts.size() - 2].set_aside) {
    if (os::exists(to))
      result_->kept.push_back({to, strf("an earlier attempt's {}, which was in the way", shown(from))});
  }
  auto& diagnosis = result_->diagnosis;
  if (attempts.back().exit.value_or(Exit{}).by != EndedBy::job) return;
  history_ = {.job = job_,
              .command = command_,
              .retried = steps_,
              .job_start = stamp_of_start(*paths_, job_->id, attempts.front()),
              .retry_start = stamp_of_start(*paths_, job_->id, attempts.back()),
              .last_words = std::move(last_words)};
  std::ranges::transform(used_paths, std::back_inserter(history_.used), os::resolve_path);
  std::for_each(attempts.begin(), attempts.end() - 1, [&](const Attempt& attempt) {
    outputs::add_earlier_attempt(history_, steps_of(*paths_, *job_, attempt, *command_), attempt.tripped);
  });
  if (const auto& checkpoint = attempts.back().settings.checkpoint) history_.resumable = {*checkpoint};

  const bool has_exited_well = diagnosis.cause == Cause::none || diagnosis.cause == Cause::missing_output;
  const auto* skipped = has_exited_well ? outputs::skipped_training(history_) : nullptr;
  if (skipped != nullptr) {
    skipped_ = *skipped;
    diagnosis = {.cause = Cause::missing_output,
                 .label = "a skipped training",
                 .summary = strf("The command exited with 0, but skipped the training of {} that had failed.",
                                 base_name(skipped->program))};
  }
  result_->tripped =
      skipped != nullptr || (!has_exited_well && outputs::obstruction_behind_failure(history_, diagnosis));
}

void FileReview::settle_checkpoints(const std::vector<std::string>& rereads) {
  const auto& last = job_->attempts.back();
  const auto written = outputs::checkpoints_of(
      steps_, job_->workdir, result_->diagnosis.trained || last.exit.value_or(Exit{}).by != EndedBy::job);
  result_->saved = newest_of(written);
  const auto is_new_and_whole = [&, start = stamp_of_start(*paths_, job_->id, last)](const std::string& path) {
    return os::last_write(path) >= start && launch::is_complete(path, "");
  };
  outputs::AttemptOutcome outcome{.has_advanced = result_->diagnosis.cause == Cause::none ||
                                                  std::ranges::any_of(result_->saved, is_new_and_whole)};
  for (const auto& glob : last.writes.globs)
    outcome.has_advanced = outcome.has_advanced || std::ranges::any_of(os::expand("", glob), is_new_and_whole);
  // A program may make nothing of the checkpoint that it is given.
  const auto seen = last.observed.value_or(Observation{});
  if (last.settings.checkpoint && (!rereads.empty() || seen.was_resumed || !seen.were_reads_seen))
    outcome.resumed_from.push_back(*last.settings.checkpoint);

  for (const auto& reread : rereads) {
    const auto path = os::resolve_path(reread);
    const auto saved_it = [&](const auto& run) { return std::ranges::count(run.saved, path) > 0; };
    if (std::ranges::any_of(job_->attempts, saved_it)) {
      outcome.resumed_from.push_back(path);
    } else if (job_->replaced && saved_it(*job_->replaced) && !command_->mentions(shown(path)) &&
               result_->alterations.empty()) {
      result_->alterations.push_back(
          {"resume", strf("the program resumed by itself from {}, which job {} wrote before this retry's change; move "
                          "that file away to train from the beginning",
                          shown(path), job_->retry_of.value_or(0))});
    }
  }

  result_->went_on = !outcome.resumed_from.empty();
  std::map<std::string, std::vector<std::pair<std::string, std::string>>> by_folder;
  const auto place = copy_place_for(*paths_, *job_);
  for (const auto& [original, copy] : outputs::settle_checkpoints(place.attempt_folder, outcome))
    by_folder[copy.substr(0, copy.find(place.label) + place.label.size())].emplace_back(original, copy);
  for (const auto& [folder, files] : by_folder) {
    const auto& [original, copy] = files[0];
    const auto others = files.size() == 1 ? "" : " and " + count_of(std::ssize(files) - 1, "other file");
    result_->kept.push_back({files.size() == 1 ? copy : folder,
                             strf("{}{} from before attempt {}, which replaced or removed {}", shown(original), others,
                                  last.number, files.size() == 1 ? "it" : "them")});
  }
}

settings::FileReader FileReview::settle_sources(std::vector<sources::Predecessor> predecessors) {
  const auto& last = job_->attempts.back();
  result_->rewrote = sources_written(steps_);
  predecessors.push_back(
      {job_->command, job_->workdir, result_->rewrote, last.started, last.ended.value_or(last.started)});
  const sources::Serving serving(sources::Archive(paths_->sources()), job_->snapshot, *command_, predecessors);
  const auto place = copy_place_for(*paths_, *job_);
  auto [served, unserved, overwritten] =
      serving.settle(place.attempt_folder, result_->diagnosis.cause == Cause::none || result_->diagnosis.trained,
                     !command_->drops_hook());
  result_->served = std::move(served);
  for (auto& path : unserved) path = shown(path);
  if (!unserved.empty()) {
    result_->alterations.push_back({"code", strf("{} changed after the submission, and attempt {} ran the changed text",
                                                 shorten(join(unserved, ", "), 300), last.number)});
  }
  for (const auto& [path, text] : overwritten) {
    try {
      result_->kept.push_back(
          {outputs::keep_text(place, path, text), strf("the edited {}, which the job wrote over", shown(path))});
    } catch (const std::system_error& error) {
      result_->warnings.push_back(
          {"config_saved", strf("the job wrote over the edited {}, whose text is in {}/sources ({})", path,
                                place.attempt_folder, error.code().message())});
    }
  }
  return serving.reader();
}

void FileReview::find_outputs(const std::vector<launch::Expected>& expected) {
  auto& places = result_->outputs = outputs::places_of(steps_, *job_);
  for (const auto& each : expected) {
    for (const auto& match : launch::paths_of(job_->workdir, each)) {
      const auto path = os::resolve_path(match);
      if (std::ranges::any_of(places, [&](const std::string& place) { return is_within(path, place); })) continue;
      std::erase_if(places, [&](const std::string& place) { return is_within(place, path); });
      if (places.size() < outputs::most_places) places.push_back(path);
    }
  }
}

void FileReview::add_limits(remedies::RetryFacts& facts) {
  facts.finished = finished_work(steps_, *command_);
  if (facts.finished) facts.finished->command = without_secrets(facts.finished->command, facts.environment);
  if (!result_->tripped) return;
  for (const auto& checkpoint : facts.checkpoints) history_.resumable.push_back(checkpoint.path);
  facts.obstruction =
      skipped_ ? outputs::obstruction_behind_skip(history_)
               : outputs::obstruction_behind_failure(history_, result_->diagnosis).value_or(remedies::Obstruction{});
  if (facts.finished && skipped_) {
    facts.finished->failed_step = base_name(skipped_->program);
    facts.finished->command = without_secrets(skipped_->command, facts.environment);
  }
}

}  // namespace trainctl::supervisor
