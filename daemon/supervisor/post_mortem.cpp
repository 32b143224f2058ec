#include "supervisor/post_mortem.hpp"

#include <algorithm>

#include "attempt/folder.hpp"
#include "attempt/log.hpp"
#include "base/text.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/rule_table.hpp"
#include "diagnose/verdicts.hpp"
#include "launch/checkpoints.hpp"
#include "launch/executed_copy.hpp"
#include "launch/hook.hpp"
#include "launch/invocation.hpp"
#include "launch/job_folder.hpp"
#include "launch/library_search.hpp"
#include "launch/outputs.hpp"
#include "launch/ownership.hpp"
#include "os/glob.hpp"
#include "os/system.hpp"
#include "remedies/resumption.hpp"
#include "supervisor/launching.hpp"
#include "workspace/inspection.hpp"

namespace trainctl::supervisor {
namespace {

using std::chrono::nanoseconds;

std::string end_of_log(const std::string& path, Bytes bytes) {
  attempt::LogReader reader(path);
  reader.skip_to_last(bytes);
  std::string text;
  for (auto piece = reader.read(); !piece.empty(); piece = reader.read()) text += piece;
  return text;
}

class Examiner {
 public:
  Examiner(const os::Paths& paths, Job job, const Spec& spec, const Submitter& submitter, const CardsAfter& cards)
      : paths_(&paths),
        job_(std::move(job)),
        spec_(&spec),
        submitter_(&submitter),
        cards_(&cards),
        folder_(folder_of(job_.attempts.back())) {}

  PostMortem examine(const std::vector<Neighbour>& neighbours) {
    result_.warnings = tidy_after(*spec_, folder_.path);
    if (const auto stranded = launch::stranded_files(folder_.path); !stranded.empty()) {
      warn("stranded",
           strf("release 0.1 started it beside the copy of a config file, and what it wrote there is still in "
                "the state folder: {}{}",
                stranded[0], stranded.size() > 1 ? " and " + count_of(std::ssize(stranded) - 1, "other file") : ""));
    }
    auto notes = launch::read_file_notes(folder_.path);
    result_.configs = std::move(notes.configs);
    // An attempt that ended before it came to its config file shows nothing new.
    std::erase_if(result_.configs.unopened, [&](const std::string& path) {
      return std::ranges::any_of(
          job_.attempts, [&](const Attempt& earlier) { return std::ranges::count(earlier.configs.opened, path) > 0; });
    });
    result_.writes = span_of_writes();
    std::ranges::move(launch::foreign_checkpoints(result_.writes, neighbours, notes.saves),
                      std::back_inserter(result_.writes.shared));
    result_.seen = launch::read_hook_notes(folder_.hook_notes());
    diagnose();
    if (result_.diagnosis.cause != Cause::none && result_.diagnosis.cause != Cause::cancelled) {
      result_.decision = remedies::plan(facts());
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] attempt::Folder folder_of(const Attempt& attempt) const {
    return {handle_of(*paths_, job_.id, attempt).folder};
  }

  void warn(std::string code, std::string text) { result_.warnings.push_back({std::move(code), std::move(text)}); }

  /// Files are stamped by a clock that lags the system's, so the start is taken from a file too.
  [[nodiscard]] std::int64_t start_of(const Attempt& attempt) const {
    return os::change_time(folder_of(attempt).start_record())
        .value_or(nanoseconds(attempt.started.time_since_epoch()).count());
  }

  [[nodiscard]] Writes span_of_writes() const {
    const auto& attempt = job_.attempts.back();
    auto writes = attempt.writes;
    if (writes.globs.empty()) return writes;
    writes.by_framework = spec_->checkpoint.globs.empty();
    writes.from = start_of(attempt);
    writes.to = nanoseconds(attempt.ended.value_or(attempt.started).time_since_epoch() + Millis(1)).count();
    // Where the clock was set back, only what was written since counts: the hours in between are other runs'.
    const auto length = nanoseconds(attempt.exit.value_or(Exit{}).duration + std::chrono::seconds(1)).count();
    if (writes.to < writes.from + length - nanoseconds(std::chrono::seconds(2)).count())
      writes.from = writes.to - length;
    // An attempt that a reboot cut off ended soon after its last sample, however much later that was noticed.
    if (attempt.boot != os::boot_id()) {
      const auto slack = std::chrono::minutes(1) + (attempt.exit.value_or(Exit{}).duration / 100);
      const auto last_seen = os::last_write(folder_.samples()).value_or(writes.from);
      writes.to = std::min(writes.to, last_seen + nanoseconds(slack).count());
    }
    return writes;
  }

  void diagnose() {
    const auto exit = job_.attempts.back().exit.value_or(Exit{});
    auto output = end_of_log(folder_.log(),
                             exit.succeeded() || exit.by == EndedBy::cancel ? diagnose::last_words : diagnose::window);
    // What follows is stacks, and the noise of being stopped.
    if (exit.by == EndedBy::stall) output.resize(std::min(output.rfind(attempt::stall_notice), output.size()));
    const diagnose::DiagnosisContext context{
        .user_rules = diagnose::load_rules(paths_->rules()),
        .memory = spec_->memory || spec_->executor->is_remote ? spec_->memory : os::host_memory(),
        .gpu_memory = spec_->gpu_memory,
        .executor = spec_->executor,
        .cards = cards_->own};
    result_.diagnosis = diagnose::diagnose(output, exit, context);
    if (const auto& problems = context.user_rules.problems; !problems.empty())
      warn("broken_rule", join(problems, "; "));
    if (result_.diagnosis.cause != Cause::none) return;
    if (const auto line = diagnose::find_fatal_line(output, context)) {
      warn("looks_failed", "it exited with 0, but printed: " + *line);
    }
    if (const auto missing = missing_output()) result_.diagnosis = diagnose::verdict_of_missing_output(*missing);
  }

  [[nodiscard]] std::optional<std::string> missing_output() const {
    if (spec_->expect.empty()) return std::nullopt;
    const auto& last = job_.attempts.back();
    const auto expected = launch::expected_files(*spec_, *submitter_,
                                                 {.job = job_.id,
                                                  .attempt = last.number,
                                                  .default_device = cards_->default_device,
                                                  .first = job_.first,
                                                  .settings = last.settings,
                                                  .vendor = cards_->vendor,
                                                  .cards = cards_->own});
    return launch::find_missing_output(
        spec_->workdir, expected,
        {start_of(job_.attempts.front()), start_of(last), last.settings.checkpoint.has_value()});
  }

  /// Also adds to the findings what only a failure needs to know.
  remedies::RetryFacts facts() {
    auto& last = job_.attempts.back();
    last.diagnosis = result_.diagnosis;  // It may name a flag that the survey must leave out.
    auto survey = workspace::inspect(*spec_, *submitter_, paths_->knobs(), remedies::refused_keys(job_.attempts));
    result_.seen.fill_in(first_settings(*spec_, survey.knobs).values);
    note_post_mortem(job_, result_);
    launch::complete_hook_knobs(*spec_, job_.first, survey.knobs);

    auto checkpoints = launch::find_checkpoints(writes_of(job_), survey.checkpoint_marker);
    result_.checkpointed = !checkpoints.complete.empty() && checkpoints.complete[0].written >= result_.writes.from &&
                           checkpoints.complete[0].written < result_.writes.to;
    last.checkpointed = result_.checkpointed;
    if (!checkpoints.shared.empty()) {
      warn("checkpoint_shared", strf("it does not resume from {}, since another run may have written all or part of "
                                     "it; give each run a folder of its own",
                                     checkpoints.shared));
    }
    if (!survey.no_resume.empty() || last.writes.globs.empty() ||
        (spec_->checkpoint.globs.empty() && survey.checkpoints.empty())) {
      checkpoints = {};
    }

    remedies::RetryFacts facts{
        .spec = *spec_,
        .knobs = std::move(survey.knobs),
        .first = job_.first,
        .environment = base_environment(*spec_, *submitter_),
        .history = job_.attempts,
        .several_gpus = spec_->gpus ? *spec_->gpus > 1 : survey.processes != 1 || cards_->own.size() > 1,
        .host_memory = spec_->executor->is_remote ? 0 : os::host_memory(),
        .checkpoints = std::move(checkpoints.complete),
        .torn_checkpoint = std::move(checkpoints.torn),
        .cards = cards_->own,
        .free_cards = cards_->free};
    if (const auto library = value_in(result_.diagnosis.details, "library");
        result_.diagnosis.cause == Cause::gpu_unavailable && !library.empty()) {
      facts.library_folder = launch::find_library_folder(library, *spec_, facts.environment);
    }
    return facts;
  }

  const os::Paths* paths_;
  Job job_;
  const Spec* spec_;
  const Submitter* submitter_;
  const CardsAfter* cards_;
  attempt::Folder folder_;
  PostMortem result_;
};

}  // namespace

PostMortem examine(const os::Paths& paths, const Job& job, const Spec& spec, const Submitter& submitter,
                   const CardsAfter& cards, const std::vector<Neighbour>& neighbours) {
  return Examiner(paths, job, spec, submitter, cards).examine(neighbours);
}

std::vector<Warning> tidy_after(const Spec& spec, const std::string& attempt_folder) {
  if (spec.notebook) launch::release_unused_claim(spec, attempt_folder);
  return launch::withdraw_files(attempt_folder);
}

bool ends_in_fatal_error(const os::Paths& paths, const std::string& log) {
  return diagnose::find_last_error(end_of_log(log, diagnose::window),
                                   {.user_rules = diagnose::load_rules(paths.rules())})
      .has_value();
}

}  // namespace trainctl::supervisor
