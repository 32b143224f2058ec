#include "launch/observed.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "attempt/fields.hpp"
#include "attempt/folder.hpp"
#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::launch {
namespace {

constexpr std::size_t longest_record = 8 * mib;
constexpr std::size_t most_records = 4096;
constexpr std::int64_t most_output = mib;
constexpr std::size_t deepest_family = 32;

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

/// One process's record.
class Record {
 public:
  explicit Record(const attempt::Fields& fields) : saved_(fields.all("saved")) {
    for (const auto& [key, value] : fields.entries()) facts_[key] = value;
    now_ = split(std::string(trim(text("now"))), ' ');
    now_.resize(5);
  }

  [[nodiscard]] std::string text(const std::string& key) const { return value_in(facts_, key); }
  [[nodiscard]] std::vector<std::string> list(const std::string& key) const {
    return text(key).empty() ? std::vector<std::string>() : split(text(key), '\0');
  }
  [[nodiscard]] std::int64_t number(const std::string& key) const { return parse_integer(text(key)).value_or(0); }
  [[nodiscard]] std::int64_t updates() const { return parse_integer(now_[1]).value_or(0); }
  [[nodiscard]] bool has_failed() const { return text("status") != "0"; }

  /// How much it shows of a training; 0 for none.
  [[nodiscard]] int information() const {
    if (updates() > 0 || !text("framework").empty()) return 4;
    if (!text("loader").empty() || !text("base_rate").empty()) return 3;
    return mentions_any(text("held"), {"batch", " bs", "_bs", ".bs"}) ? 2 : 0;
  }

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
    for (const auto& entry : saved_) {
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
                     .phase = named<Phase>(now_[0]),
                     .updates = counts ? std::optional(updates()) : std::nullopt,
                     .learning_rate = real_number(now_[3]),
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
                     .reread = text("reread"),
                     .were_reads_seen = number("reads_seen") > 0,
                     .was_checked = number("checked") > 0,
                     .passed_trial = !text("trial").empty()};
    if (const auto loader = list("loader"); positive(loader)) {
      seen.loader = {positive(loader).value_or(1), positive(loader, 1).value_or(0), positive(loader, 2).has_value(),
                     positive(loader, 3).has_value()};
    }
    add_memory(seen);
    if (seen.loader || seen.plan) seen.samples = parse_integer(now_[2]);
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
    seen.evaluated = parse_integer(now_[4]).value_or(0);
  }

  [[nodiscard]] ObservedStart start() const {
    ObservedStart start{.script = text("program"),
                        .is_module = !text("module").empty(),
                        .folder = text("folder"),
                        .has_arguments = facts_.contains("arguments"),
                        .arguments = list("arguments"),
                        .flags = list("flags"),
                        .has_all_flags = number("all_flags") > 0};
    if (!start.arguments.empty()) start.arguments.pop_back();  // Each argument ends with NUL, so that one can be empty.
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
    for (const auto& [key, value] : facts_) {
      if (key.starts_with("count:") && is_utf8(key)) plan.counts[key] = number(key);
    }
    return plan;
  }

  std::map<std::string, std::string> facts_;
  std::vector<std::string> now_;
  std::vector<std::string> saved_;
};

/// The records of an attempt, in the order in which their processes began.
class Family {
 public:
  explicit Family(const std::string& folder) {
    for (const auto& name : os::is_folder(folder) ? os::list_folder(folder) : std::vector<std::string>()) {
      if (!name.ends_with(".record") || records_.size() == most_records) continue;
      auto text = os::try_read_plain_file(path_from(folder, name), longest_record).value_or("");
      text.resize(text.rfind('\n') + 1);  // A kill may have cut the last line short.
      try {
        records_.emplace_back(attempt::Fields::parse(text + ".\n"));
      } catch (const std::runtime_error&) {
        continue;  // That process goes unobserved.
      }
    }
    std::ranges::stable_sort(records_, {}, [](const Record& record) { return record.number("started"); });
    for (const auto& record : records_) {
      by_name_[record.text("name")] = &record;
      if (!record.has_failed()) last_finished_[record.text("program")] = record.number("run");
    }
  }

  [[nodiscard]] const std::vector<Record>& records() const { return records_; }

  /// The first Python that the command started on the way to this process, if that failed with all in between.
  [[nodiscard]] const Record* failed_root(const Record& record) const {
    const auto* process = &record;
    for (std::size_t depth = 0; depth < deepest_family && process->has_failed(); ++depth) {
      if (process->text("parent").empty()) return process;
      const auto parent = by_name_.find(process->text("parent"));
      if (parent == by_name_.end()) break;
      process = parent->second;
    }
    return nullptr;
  }

  /// As by `a || b`.
  [[nodiscard]] bool was_made_up_for(const Record& record) const {
    const auto finished = last_finished_.find(record.text("program"));
    return finished != last_finished_.end() && finished->second > record.number("run");
  }

 private:
  std::vector<Record> records_;
  std::map<std::string, const Record*> by_name_;
  std::map<std::string, std::int64_t> last_finished_;
};

/// The latest of those that tell the most.
template <typename Test>
const Record* best_of(const Family& family, Test test) {
  const Record* best = nullptr;
  const auto rank = [](const Record& each) {
    return std::tuple(each.information(), !each.text("device").empty(), !each.text("exception").empty());
  };
  for (const auto& record : family.records()) {
    if (test(record) && (best == nullptr || rank(record) >= rank(*best))) best = &record;
  }
  return best;
}

std::string last_line(const std::string& text) { return std::string(trim(text).substr(trim(text).rfind('\n') + 1)); }

}  // namespace

Observed read_observed(const std::string& attempt_folder, const std::string& workdir, bool has_succeeded) {
  const Family family(attempt::Folder{attempt_folder}.observed());
  const auto& records = family.records();
  const auto last_root = std::ranges::find_if(records.rbegin(), records.rend(),
                                              [](const Record& record) { return record.text("parent").empty(); });
  // Any other program's failure may be a probe's, unless it is the last and the command has failed too.
  const auto* failed = best_of(family, [&](const Record& record) {
    const auto* root = family.failed_root(record);
    return root != nullptr && !family.was_made_up_for(record) &&
           (record.information() > 0 || (!has_succeeded && root == &*last_root));
  });
  const auto* chosen =
      failed != nullptr ? failed : best_of(family, [](const Record& record) { return record.information() > 0; });

  Observed observed;
  for (const auto& record : records) {
    record.add_saves(observed.saves);
    if (const auto exception = record.text("exception"); record.information() > 0 && !exception.empty()) {
      observed.survived =
          strf("{} ended with {}", base_name(record.text("program")), shorten(last_line(exception), 300));
    } else if (&record == failed) {
      observed.survived = strf("{} did not succeed", base_name(record.text("program")));
    }
  }
  if (chosen == nullptr) return observed;
  auto& seen = observed.process.emplace(chosen->observation(workdir));
  seen.has_other_trainings = seen.stage > 0;
  for (const auto& record : records) {
    record.add_findings(seen.findings);
    if (seen.reread.empty()) seen.reread = record.text("reread");
    const bool is_other = record.text("program") != seen.start.script || record.number("run") != seen.run;
    if (is_other && record.updates() > 0) seen.has_other_trainings = true;
  }
  if (failed != nullptr) {
    const auto status = parse_integer(failed->text("status"));
    observed.failure = {
        base_name(failed->text("program")), failed->information() > 0,
        failed->information() > 2,          status ? std::optional(static_cast<int>(*status)) : std::nullopt,
        failed->text("exception"),          failed->redirected()};
  }
  return observed;
}

std::string last_redirected_output(const std::string& attempt_folder) {
  const auto links = attempt::Folder{attempt_folder}.redirections();
  const auto output = end_of_file(links[1], 0);
  return output.empty() ? end_of_file(links[0], 0) : output;
}

}  // namespace trainctl::launch
