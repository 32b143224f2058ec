#include "launch/steps.hpp"

#include <algorithm>
#include <map>

#include "base/quoting.hpp"
#include "base/text.hpp"
#include "logs/progress.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::launch {
namespace {

using attempt::ProcessRecord;

bool shows_training(const std::string& output) {
  logs::ProgressTracker tracker;
  tracker.feed(output);
  tracker.flush();
  const auto position = tracker.position();
  return position.epoch || (position.step && !tracker.metrics().empty());
}

std::string command_of(const ProcessRecord& record, const std::vector<std::string>& arguments,
                       const std::string& workdir) {
  const auto folder = record.text("folder");
  const auto program = record.text("program");
  std::vector words{record.text("python")};
  if (!record.text("module").empty()) words.emplace_back("-m");
  words.push_back(program.starts_with(folder + "/") ? program.substr(folder.size() + 1) : program);
  if (os::parent_of(program) == os::parent_of(words[0])) words = {program};  // An installed command, such as torchrun.
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::ranges::transform(words, words.begin(), shell_word);
  return (folder == workdir ? "" : strf("cd {} && ", shell_word(folder))) + join(words, " ");
}

class StepReader {
 public:
  StepReader(const Family& family, const std::string& workdir)
      : family_(&family), workdir_(os::resolve_path(workdir)) {}

  std::vector<Step> read() {
    std::map<std::string, std::vector<const ProcessRecord*>> groups;
    std::vector<std::string> order;
    for (const auto& record : family_->records()) {
      // A pool's process that trains by itself is a step of its own.
      const bool is_apart = record.is_helper() && record.has_updated() && record.number("processes") <= 1;
      const auto key = is_apart ? record.text("name") : strf("{} {}", record.text("run"), record.text("program"));
      if (!groups.contains(key)) order.push_back(key);
      groups[key].push_back(&record);
    }
    std::vector<Step> steps;
    for (const auto& key : order) {
      auto step = step_of(groups[key]);
      add_runs_within(*groups[key][0], step, steps);
      steps.push_back(std::move(step));
    }
    return steps;
  }

 private:
  Step step_of(const std::vector<const ProcessRecord*>& group) {
    const auto& first = *group[0];
    const auto* above = family_->parent_of(first);
    const bool is_launched = above != nullptr && mentions_any(above->text("program"),
                                                              {"torchrun", "distributed", "accelerate", "deepspeed"});
    const auto& typed = is_launched ? *above : first;
    Step step{first.text("program"), first.arguments(), command_of(typed, typed.arguments(), workdir_)};
    step.has_driver = above != nullptr && !is_launched;
    auto& has_ended_well = step.has_ended_well = true;
    for (const auto* record : group) {
      add_writes(*record, step);
      step.counts_updates = step.counts_updates || record->has_updated();
      if (record->is_helper() && !record->has_updated() && record != &first) continue;
      step.is_training = step.is_training || record->information() > 0;
      step.has_optimizer = step.has_optimizer || !record->text("base_rate").empty();
      step.last_output += record->text("last_output");
      step.has_trained = step.has_trained || has_printed_steps(*record);
      // The updates of a compiled optimiser, or of PyTorch 1, are not counted, but the backward passes are.
      if (!record->has_failed() && step.has_optimizer && parse_integer(record->now(2)) > 0) step.has_trained = true;
      has_ended_well = has_ended_well && !record->has_failed() && record->number("stopped") == 0;
      step.has_failed =
          step.has_failed || (family_->failed_root(*record) != nullptr && !family_->was_made_up_for(*record));
    }
    step.has_trained = step.has_trained || step.counts_updates;
    step.is_training = step.is_training || step.has_trained;
    step.is_finished = step.has_trained && has_ended_well && (!step.written.empty() || !step.made.empty());
    return step;
  }

  /// The runs of a Hydra multirun. The process itself then stands for the run that failed.
  void add_runs_within(const ProcessRecord& record, Step& process, std::vector<Step>& steps) const {
    auto flags = process.arguments;
    std::erase_if(flags, [](const std::string& word) {
      return word == "-m" || word == "--multirun" || (contains(word, "=") && !word.starts_with('-'));
    });
    const auto command_with = [&](auto first_override, auto end) {
      auto arguments = flags;
      arguments.insert(arguments.end(), first_override, end);
      return command_of(record, arguments, workdir_);
    };
    for (const auto& entry : process.is_finished ? std::vector<std::string>() : record.all("finished_run")) {
      const auto run = split(entry, '\0');
      if (run.size() < 2 || (run[0] != "1" && !shows_training(run[1]))) continue;
      steps.push_back({.program = process.program,
                       .command = command_with(run.begin() + 2, run.end()),
                       .is_training = true,
                       .has_trained = true,
                       .is_finished = true});
    }
    if (const auto failed = record.list("failed_run"); !failed.empty())
      process.command = command_with(failed.begin() + 1, failed.end());
  }

  void add_writes(const ProcessRecord& record, Step& step) {
    for (const auto& entry : record.all("wrote")) {
      const auto parts = split(entry, '\0');
      if (parts.size() != 2) continue;
      const auto& how = parts[0];
      const auto path = without_links(parts[1]);
      (how == "folder" ? step.made : step.written).insert(path);
      if (how == "whole" || how == "trained") step.written_whole.insert(path);
      if (how == "trained") step.written_in_training.insert(path);
    }
    for (const char* stream : {"stdout", "stderr"}) {
      if (const auto place = record.list(stream); place.size() == 2) step.redirected.insert(place[1]);
    }
  }

  std::string without_links(const std::string& path) {
    const auto [folder, is_new] = folders_.try_emplace(os::parent_of(path));
    if (is_new) folder->second = os::resolve_path(folder->first);
    return (folder->second == "/" ? "/" : folder->second + "/") + base_name(path);
  }

  const Family* family_;
  std::string workdir_;
  std::map<std::string, std::string> folders_;
};

}  // namespace

bool has_printed_steps(const ProcessRecord& record) {
  return record.number("uncounted") > 0 && shows_training(record.text("last_output"));
}

std::vector<Step> steps_of(const Family& family, const std::string& workdir) {
  return StepReader(family, workdir).read();
}

}  // namespace trainctl::launch
