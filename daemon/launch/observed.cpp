#include "launch/observed.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "launch/completeness.hpp"
#include "launch/steps.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::launch {
namespace {

constexpr std::int64_t most_output = mib;

/// Nothing for a special file, which may never answer.
std::string end_of_file(const std::string& path, std::int64_t from) {
  if (!os::try_read_plain_file(path, 1)) return "";
  const auto file = os::try_open(path, O_RDONLY | O_NONBLOCK);
  const auto size = file ? os::file_size(file.get()) : 0;
  const auto start = std::max(from <= size ? from : 0, size - most_output);
  return size > start ? os::read_at(file.get(), start, static_cast<std::size_t>(size - start)) : "";
}

std::optional<double> real_number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return end != text.c_str() && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> positive(const std::vector<std::string>& texts, std::size_t place = 0) {
  const auto value = place < texts.size() ? parse_integer(texts[place]) : std::nullopt;
  return value > 0 && value < INT32_MAX ? value : std::nullopt;
}

/// What one process's record says.
class Record : public attempt::ProcessRecord {
 public:
  explicit Record(const ProcessRecord& record) : ProcessRecord(record) {}

  [[nodiscard]] std::string redirected() const {
    std::string output;
    std::string earlier;
    for (const char* stream : {"stdout", "stderr"}) {
      const auto place = list(stream);
      if (place.size() != 2 || place[1] == earlier) continue;
      earlier = place[1];
      output += end_of_file(place[1], parse_integer(place[0]).value_or(0));
    }
    return output;
  }

  void add_findings(std::vector<Finding>& findings) const {
    for (const auto& name : all_names<Finding::Kind>()) {
      const auto parts = list("finding:" + name);
      if (parts.size() != 2) continue;
      const Finding finding{named<Finding::Kind>(name).value_or(Finding::Kind::doubt), parts[0] == "1", parts[1]};
      const auto known = std::ranges::find(findings, finding.kind, &Finding::kind);
      if (known == findings.end()) {
        findings.push_back(finding);
      } else if (finding.ends) {
        *known = finding;
      }
    }
  }

  void add_saves(Saves& saves) const {
    for (const auto& entry : all("saved")) {
      const auto parts = split(entry, '\0');
      if (parts.size() != 3) continue;
      saves.stamps.emplace(parse_integer(parts[0]).value_or(-1), parse_integer(parts[1]).value_or(-1));
      saves.names.insert(parts[2]);
    }
  }

  [[nodiscard]] Observation observation(const std::string& workdir) const {
    const auto script = text("program");
    const auto folder = os::resolve_path(workdir) + "/";
    const bool counts = updates() > 0 || !text("base_rate").empty() || !text("framework").empty();
    Observation seen{.program = script.starts_with(folder) ? script.substr(folder.size()) : base_name(script),
                     .phase = named<Phase>(now(0)),
                     .updates = counts ? std::optional(updates()) : std::nullopt,
                     .learning_rate = real_number(now(3)),
                     .start = start(),
                     .run = number("run"),
                     .stage = number("stage"),
                     .framework = text("framework"),
                     .plan = plan(),
                     .workers = positive(list("workers")),
                     .processes = positive(list("processes")).value_or(1),
                     .batches_per_update = positive(list("per_update")),
                     .base_rate = real_number(text("base_rate")),
                     .schedules = list("schedule"),
                     .coupling = text("coupling"),
                     .weights = number("weights"),
                     .memory_before = number("memory_before"),
                     .was_resumed = number("resumes") > 0,
                     .were_reads_seen = number("reads_seen") > 0,
                     .was_checked = number("checked") > 0,
                     .passed_trial = !text("trial").empty()};
    if (const auto loader = list("loader"); positive(loader)) {
      seen.loader = {positive(loader).value_or(1), positive(loader, 1).value_or(0), positive(loader, 2).has_value(),
                     positive(loader, 3).has_value()};
    }
    add_memory(seen);
    if (seen.loader || seen.plan) seen.samples = parse_integer(now(2));
    for (const auto& rate : list("rates")) seen.rates.push_back(real_number(rate).value_or(0));
    return seen;
  }

 private:
  /// Nothing unless the list has this many.
  [[nodiscard]] std::vector<std::int64_t> numbers(const std::string& key, std::size_t count) const {
    constexpr std::int64_t most = std::int64_t{1} << 52;
    std::vector<std::int64_t> found;
    for (const auto& item : list(key))
      found.push_back(std::clamp<std::int64_t>(parse_integer(item).value_or(0), 0, most));
    return found.size() == count ? found : std::vector<std::int64_t>();
  }

  [[nodiscard]] std::optional<Growth> growth(const std::string& key) const {
    const auto series = numbers(key, 4);
    return series.empty() ? std::nullopt : std::optional(Growth{series[0], series[1], series[2], series[3]});
  }

  void add_memory(Observation& seen) const {
    seen.device = text("device");
    seen.model = number("model");
    seen.states = number("states");
    seen.ceiling = number("ceiling");
    seen.batch_bytes = number("batch_bytes");
    seen.blocks = number("blocks");
    if (const auto counts = numbers("recomputed", 2); !counts.empty()) {
      seen.recomputed = counts[0];
      seen.blocks = counts[1];
    }
    seen.unproven = text("unproven");
    if (const auto step = numbers("step", 5); !step.empty())
      seen.step = {step[0], step[1], step[2], step[3], step[4] > 0};
    seen.growth = growth("growth");
    seen.device_growth = growth("device_growth");
    if (const auto sizes = numbers("evaluation", 2); !sizes.empty())
      seen.evaluation = {.batch_size = sizes[0], .samples = sizes[1]};
    seen.evaluated = parse_integer(now(4)).value_or(0);
  }

  [[nodiscard]] ObservedStart start() const {
    ObservedStart start{.script = text("program"),
                        .is_module = !text("module").empty(),
                        .folder = text("folder"),
                        .has_arguments = facts().contains("arguments"),
                        .arguments = arguments(),
                        .flags = list("flags"),
                        .has_all_flags = number("all_flags") > 0};
    for (const auto& entry : list("held")) {
      const auto words = split(entry, ' ');
      const auto source = words.size() == 3 ? named<HeldValue::Source>(words[0]) : std::nullopt;
      if (source) start.held.push_back({*source, words[2], parse_integer(words[1]).value_or(0)});
    }
    return start;
  }

  [[nodiscard]] std::optional<ObservedPlan> plan() const {
    const auto values = list("plan");
    if (values.empty()) return std::nullopt;
    ObservedPlan plan{.batch_size = positive(values),
                      .grad_accum = positive(values, 1),
                      .nominal_batch = positive(list("nominal_batch")),
                      .updates = positive(list("planned_updates")),
                      .checkpoints = list("checkpoints")};
    if (!plan.checkpoints.empty()) {
      plan.checkpoint_marker = plan.checkpoints[0];
      plan.checkpoints.erase(plan.checkpoints.begin());
    }
    for (const auto& [key, value] : facts()) {
      if (key.starts_with("count:") && is_utf8(key)) plan.counts[key] = number(key);
    }
    return plan;
  }
};

/// Of the steps that tell the most, the first or the last; and of its processes, the latest that tells the most.
template <typename Test>
const Family::Record* best_of(const Family& family, bool takes_first, Test test) {
  const Family::Record* best = nullptr;
  const auto rank = [](const Family::Record& each) {
    return std::tuple(each.information(), !each.text("device").empty(),
                      mentions_any(each.text("last_output"), {"loss"}), !each.text("wrote").empty());
  };
  const auto rank_in_step = [](const Family::Record& each) {
    return std::tuple(each.information(), !each.text("device").empty(), !each.now(0).empty(),
                      !each.text("exception").empty());
  };
  for (const auto& record : family.records()) {
    if (!test(record)) continue;
    const bool is_same_step =
        best != nullptr && record.text("program") == best->text("program") && record.text("run") == best->text("run");
    if (is_same_step ? rank_in_step(record) >= rank_in_step(*best)
                     : best == nullptr || rank(record) > rank(*best) ||
                           (rank(record) == rank(*best) &&
                            (!takes_first || family.has_fallback(*best) || !record.text("parent").empty())))
      best = &record;
  }
  return best;
}

}  // namespace

Observed read_observed(const Family& family, const std::string& workdir, bool has_succeeded) {
  const auto& records = family.records();
  const auto last_root = std::ranges::find_if(
      records.rbegin(), records.rend(), [](const Family::Record& record) { return record.text("parent").empty(); });
  // Of the seeds of a loop that all failed, the first counts; of `a || b`, the last.
  // Any other program's failure may be a probe's, unless it is the last and the command has failed too.
  const auto* failed = best_of(family, true, [&](const Family::Record& record) {
    const auto* root = family.failed_root(record);
    return root != nullptr && !family.was_made_up_for(record) &&
           (record.information() > 0 || (!has_succeeded && root == &*last_root) ||
            (root == &record && !record.text("status").empty() && family.is_all_the_work(record)));
  });
  const auto* chosen =
      failed != nullptr ? failed
                        : best_of(family, false, [](const Family::Record& record) { return record.information() > 0; });

  Observed observed;
  for (const auto& record : records) {
    Record(record).add_saves(observed.saves);
    std::ranges::move(record.all("reread"), std::back_inserter(observed.rereads));
    if (const auto exception = record.text("exception"); record.information() > 0 && !exception.empty()) {
      observed.survived =
          strf("{} ended with {}", base_name(record.text("program")), shorten(last_line(exception), 300));
    } else if (&record == failed) {
      observed.survived = strf("{} did not succeed", base_name(record.text("program")));
    }
  }
  if (chosen == nullptr) return observed;
  auto& seen = observed.process.emplace(Record(*chosen).observation(workdir));
  seen.has_other_trainings = seen.stage > 0;
  const auto state = std::ranges::find_if(observed.rereads, holds_state);
  if (!observed.rereads.empty()) seen.reread = state == observed.rereads.end() ? observed.rereads[0] : *state;
  for (const auto& record : records) {
    Record(record).add_findings(seen.findings);
    if (failed != nullptr && family.failed_root(record) == family.failed_root(*failed))
      seen.nan_updates = std::max(seen.nan_updates, record.number("diverged"));
    const bool is_other = record.text("program") != seen.start.script || record.number("run") != seen.run;
    if (is_other && record.updates() > 0) seen.has_other_trainings = true;
  }
  if (failed != nullptr) {
    const auto status = parse_integer(failed->text("status"));
    observed.failure = {base_name(failed->text("program")),
                        failed->information() > 0,
                        failed->information() > 2 || has_printed_steps(*failed),
                        status ? std::optional(static_cast<int>(*status)) : std::nullopt,
                        failed->text("exception"),
                        Record(*failed).redirected(),
                        failed->text("name").substr(failed->text("name").rfind('-') + 1)};
    observed.failure->is_helper =
        failed->information() == 2 && std::ranges::any_of(records, [&](const Family::Record& other) {
          return !other.has_failed() && other.information() > 0 && other.text("program") != failed->text("program");
        });
  }
  return observed;
}

std::string last_redirected_output(const std::string& attempt_folder) {
  const auto links = attempt::Folder{attempt_folder}.redirections();
  const auto output = end_of_file(links[1], 0);
  return output.empty() ? end_of_file(links[0], 0) : output;
}

}  // namespace trainctl::launch
