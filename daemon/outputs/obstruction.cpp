#include "outputs/obstruction.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <re2/re2.h>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"
#include "os/paths.hpp"
#include "outputs/places.hpp"

namespace trainctl::outputs {
namespace {

using launch::Step;

/// The files and folders that the attempts before the retry wrote, and which of the folders may be set aside.
class EarlierWrites {
 public:
  explicit EarlierWrites(const RetryHistory& history)
      : history_(&history), workdir_(os::resolve_path(history.job->workdir)) {
    for (const auto& step : history.earlier) {
      written_.insert(step.written.begin(), step.written.end());
      written_.insert(step.redirected.begin(), step.redirected.end());
      made_.insert(step.made.begin(), step.made.end());
    }
    for (const auto& step : history.retried) written_.insert(step.redirected.begin(), step.redirected.end());
  }

  /// The folders that an earlier attempt made on the way to what this step wrote or names. A parent comes before its
  /// children.
  [[nodiscard]] std::set<std::string> folders_of(const Step& step) const {
    std::set<std::string> paths;
    for (const auto* list : {&step.made, &step.written, &step.redirected}) paths.insert(list->begin(), list->end());
    for (const auto& word : step.arguments) {
      if (const auto path = path_from(workdir_, std::string(value_in_word(word))); os::is_folder(path))
        paths.insert(os::resolve_path(path));
    }
    std::set<std::string> folders;
    for (auto path : paths) {
      if (is_incidental(path, workdir_, step)) continue;
      for (path = os::is_folder(path) ? path : os::parent_of(path); was_made(path); path = os::parent_of(path))
        folders.insert(path);
    }
    return folders;
  }

  /// The longest path in the message that an earlier attempt made or wrote into.
  [[nodiscard]] std::string named_in(const std::string& message) const {
    auto paths = made_;
    paths.insert(written_.begin(), written_.end());
    std::erase_if(paths, [&](const std::string& path) { return !contains(message, path); });
    for (const auto* separators : {" \t\n'\"`()[],:", "'\"\n"}) {
      const auto text = replace_all(replace_all(message, "\u2018", "'"), "\u2019", "'");
      for (auto word : os::pieces(text, separators)) {
        if (word.ends_with('.')) word.remove_suffix(1);
        if (const auto path = path_from(workdir_, word); !word.empty() && os::exists(path))
          paths.insert(os::resolve_path(path));
      }
    }
    std::string longest;
    for (const auto& path : paths) {
      const auto next = written_.lower_bound(path);
      const bool is_written = next != written_.end() && is_within(*next, path) && !is_within(workdir_, path);
      if ((is_written || was_made(path)) && os::exists(path) && path.size() > longest.size()) longest = path;
    }
    return longest;
  }

  /// Sets aside the topmost of these folders that may be moved.
  [[nodiscard]] remedies::Obstruction clear(const std::set<std::string>& folders) const {
    remedies::Obstruction result;
    for (const auto& folder : folders) {
      if (std::ranges::any_of(result.moves, [&](const Move& move) { return is_within(folder, move.from); })) continue;
      if (auto why = why_not_moved(folder); !why.empty()) {
        result.why_not = strf("{} is in the way of another attempt, and {}", shown(folder), why);
        continue;
      }
      const auto stem = strf("{}.attempt-{}", folder, history_->job->attempts.size() - 1);
      auto target = stem;
      for (int copy = 2; os::exists(target); ++copy) target = strf("{}-{}", stem, copy);
      const auto remade_it = [&](const Attempt& attempt) {
        return std::ranges::any_of(attempt.set_aside,
                                   [&](const Move& move) { return move.from == folder && move.was_there; });
      };
      result.moves.push_back(
          {folder, target, !was_made(folder) || std::ranges::any_of(history_->job->attempts, remade_it)});
    }
    return result;
  }

  [[nodiscard]] std::string shown(const std::string& path) const { return path_below(workdir_, path); }

  [[nodiscard]] bool was_made(const std::string& folder) const {
    if (is_within(workdir_, folder) || !os::is_folder(folder)) return false;
    const auto made = os::stamp_of(folder).value_or(os::FileStamp{}).made;
    return made_.contains(folder) || (made >= history_->job_start && made < history_->retry_start);
  }

 private:
  [[nodiscard]] std::string why_not_moved(const std::string& folder) const {
    const auto is_inside = [&](const std::string& path) { return is_within(path, folder); };
    const auto& attempts = history_->job->attempts;
    if (std::ranges::count(attempts[attempts.size() - 2].set_aside, folder, &Move::from) > 0)
      return "setting it aside did not help";
    if (std::ranges::any_of(history_->resumable, is_inside)) return "it holds the checkpoint to resume from";
    if (std::ranges::any_of(history_->used, is_inside)) return "another job uses it";
    for (const auto& file : os::stamps_of(folder)) {
      // What the hook cannot see is a shell's doing if the command names it, and may be any program's without the hook.
      bool is_seen =
          history_->earlier.empty() || history_->command->mentions(base_name(file.path)) || is_tracker_file(file.path);
      for (auto path = file.path; path != folder && !is_seen; path = os::parent_of(path))
        is_seen = written_.contains(path);
      if (!is_seen || std::max(file.written, file.made) < history_->job_start)
        return strf("this job did not write {}", shown(file.path));
    }
    return "";
  }

  const RetryHistory* history_;
  std::string workdir_;
  std::set<std::string> written_;
  std::set<std::string> made_;
};

/// Whether the words differ in no more than trainctl's own changes, and in what looks drawn at random.
bool repeats(const Step& retried, const Step& failed, const Job& job) {
  static const RE2 drawn(R"(\d{5}|\d\d[-_:]\d\d|[0-9a-f]{8}|tmp\.)");
  return retried.program == failed.program && std::ranges::all_of(failed.arguments, [&](const std::string& word) {
           const auto value = std::string(value_in_word(word));
           const auto was_set = [&](const Attempt& attempt) {
             const auto& now = job.attempts.back().settings;
             return attempt.settings.checkpoint == value ||
                    std::ranges::any_of(attempt.settings.values, [&](const auto& setting) {
                      const auto changed = now.values.text(setting.first).value_or("");
                      return setting.second == value && changed != value &&
                             std::ranges::count(failed.arguments, word) <=
                                 std::ranges::count(retried.arguments, word) + 1;
                    });
           };
           const bool is_kept =
               std::ranges::count(retried.arguments, word) >= std::ranges::count(failed.arguments, word);
           return is_kept || std::ranges::any_of(job.attempts, was_set) || RE2::PartialMatch(word, drawn) ||
                  contains(word, "trainctl-");
         });
}

bool was_skipped(const Step& failed, const RetryHistory& history, const EarlierWrites& writes) {
  const auto& job = *history.job;
  const auto& last = job.attempts.back();
  const auto folders = writes.folders_of(failed);
  const auto is_of_program = [&](const Step& step) { return step.program == failed.program; };

  const auto is_untouched = [&](const std::string& folder) { return os::last_write(folder) < history.retry_start; };
  const bool may_test =
      history.command->tests_for_files() || (failed.has_driver && std::ranges::any_of(folders, is_untouched));
  if (std::ranges::none_of(history.retried, is_of_program)) {
    // A program that the command does not name may have another name in each attempt, as a temporary script does.
    const bool is_named = history.command->mentions(base_name(failed.program));
    if (!is_named && !may_test && std::ranges::any_of(history.retried, &Step::is_training)) return false;
    return may_test || (!folders.empty() && !history.command->has_fallback(stem(failed.program)));
  }
  // CPU mode and {attempt} change other words too.
  const bool may_differ = last.settings.cpu_mode || contains(job.command, "{attempt}");
  const auto again =
      std::ranges::find_if(history.retried, [&](const Step& step) { return repeats(step, failed, job); });
  if (may_test && !may_differ && again == history.retried.end()) return true;

  // The program itself may look for its folder. One that resumes a complete training has every right to do nothing.
  const bool has_resumed = last.settings.checkpoint || (last.observed && last.observed->was_resumed);
  const auto& own = again != history.retried.end() ? *again : *std::ranges::find_if(history.retried, is_of_program);
  if (folders.empty() || own.has_trained || own.has_failed || !own.written_whole.empty() ||
      contains(own.program, "ipykernel") || (own.redirected.empty() && !std::ranges::all_of(folders, is_untouched)))
    return false;
  return mentions_any(own.last_output, {"exist", "skip"}) ||
         (!has_resumed && own.made.empty() && std::ranges::all_of(folders, is_untouched));
}

}  // namespace

void add_earlier_attempt(RetryHistory& history, const std::vector<Step>& steps, bool has_tripped) {
  history.earlier.insert(history.earlier.end(), steps.begin(), steps.end());
  if (has_tripped) return;
  std::erase_if(history.failed, [&](const Step& failed) {
    return std::ranges::any_of(steps, [&](const Step& step) {
      return repeats(step, failed, *history.job) &&
             (step.has_failed || step.has_trained || !step.written_whole.empty());
    });
  });
  std::ranges::copy_if(steps, std::back_inserter(history.failed), [](const Step& step) { return step.has_failed; });
}

const Step* skipped_training(const RetryHistory& history) {
  const EarlierWrites writes(history);
  // A later run of a program may have been the fallback for its first, and then is rightly left out.
  std::set<std::string> programs;
  for (const auto& step : history.failed) {
    if (!step.is_failed_training() ||
        (!programs.insert(step.program).second && history.command->has_fallback(stem(step.program))))
      continue;
    if (was_skipped(step, history, writes)) return &step;
  }
  return nullptr;
}

remedies::Obstruction obstruction_behind_skip(const RetryHistory& history) {
  const EarlierWrites writes(history);
  std::set<std::string> folders;
  for (const auto& step : history.failed) {
    if (step.is_failed_training()) folders.merge(writes.folders_of(step));
  }
  auto result = writes.clear(folders);
  if (result.why_not.empty()) result.why_not = "the command skips the training that failed when it is run again";
  return result;
}

std::optional<remedies::Obstruction> obstruction_behind_failure(const RetryHistory& history, const Diagnosis& failure) {
  const auto& attempts = history.job->attempts;
  const auto& before = attempts.at(attempts.size() - 2);
  const bool is_unexplained = failure.cause == Cause::user_error || failure.cause == Cause::unknown;
  // An assertion has no words but its line of source.
  const auto words = failure.evidence.ends_with("AssertionError") ? history.last_words : failure.evidence;
  if (!is_unexplained || failure.trained || mentions_any(failure.evidence, {"not exist", "n't exist", "no such"}) ||
      (before.tripped && before.diagnosis && before.diagnosis->evidence == failure.evidence))
    return std::nullopt;

  const EarlierWrites writes(history);
  auto named = writes.named_in(failure.evidence);
  const bool names_own_folder = !named.empty() && os::is_folder(named) && !attempts.back().settings.checkpoint;
  if (!names_own_folder && !mentions_any(words, {"exist", "not empty", "non-empty", "overwrit", "already"}))
    return std::nullopt;
  if (!named.empty() && !os::is_folder(named)) {
    if (!writes.was_made(os::parent_of(named)))
      return {{.why_not = strf("{}, which an earlier attempt wrote, is in the way of another", writes.shown(named))}};
    named = os::parent_of(named);
  }
  if (!named.empty()) return writes.clear({named});
  const auto folders = history.failed.empty() ? std::set<std::string>() : writes.folders_of(history.failed.back());
  return folders.empty() ? std::nullopt : std::optional(writes.clear(folders));
}

std::optional<std::string> set_aside(const std::vector<Move>& moves) {
  for (const auto& [from, to, was_there] : moves) {
    std::error_code error;
    if (os::exists(from) && !os::exists(to)) std::filesystem::rename(from, to, error);
    if (was_there && !error && !os::exists(from)) std::filesystem::create_directory(from, to, error);
    if (error) return strf("{} is in the way, and cannot be renamed: {}", from, lower(error.message()));
  }
  return std::nullopt;
}

}  // namespace trainctl::outputs
