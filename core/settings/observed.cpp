#include "settings/observed.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace trainctl::settings {
namespace {

using Source = HeldValue::Source;

/// A typed batch size that is this much larger than the loader's counts something else, such as rays or tokens.
constexpr std::int64_t other_unit = 8;

/// `TrainConfig.batchSize` as `train_config.batch_size`.
std::string key_of(std::string_view name) {
  std::string spaced;
  for (const char c : name) {
    const bool starts_word = std::isupper(static_cast<unsigned char>(c)) != 0 && !spaced.empty() &&
                             std::islower(static_cast<unsigned char>(spaced.back())) != 0;
    if (starts_word) spaced += '_';
    spaced += c;
  }
  return normalize(spaced);
}

std::string last_part(const std::string& key) { return key.substr(key.rfind('.') + 1); }

/// Where the program holds one setting.
struct Holder {
  std::int64_t value = 0;
  Source source = Source::argument;
  Entries entries;

  [[nodiscard]] std::string where() const {
    return strf("{} {}", source == Source::argument ? "the argument" : "the value of", entries.at(0).spelling);
  }
};

/// Reads the program's named values by the rules that hold for flags and keys.
class Holdings {
 public:
  Holdings(const Observation& seen, const KnobTable& table) : seen_(&seen), table_(&table), all_(among({})) {
    grad_accum = find(Setting::grad_accum);
    workers = find(Setting::workers);
    if (seen.loader) batch_size = find(Setting::batch_size, true);
    if (!batch_size) batch_size = find(Setting::batch_size);
  }

  /// All names under which the program holds this value of the setting.
  [[nodiscard]] std::vector<std::string> keys(Setting setting, std::optional<std::int64_t> value) const {
    std::vector<std::string> found;
    for (const auto& held : seen_->start.held) {
      if (held.value != value) continue;
      auto alone = all_;
      std::erase_if(alone.entries, [&](const Entry& entry) { return entry.spelling != held.key; });
      const auto beside = batch_size ? batch_size->entries : Entries();
      if (locate(alone, setting, beside)) found.push_back(held.key);
    }
    return found;
  }

  [[nodiscard]] std::vector<std::string> evaluation_keys() const {
    std::vector<std::string> found;
    const Location batch{.entries = batch_size ? batch_size->entries : Entries(), .to_add = "batch_size"};
    for (const auto& entry : Finder(all_, *table_, none_).eval_batches(batch)) found.push_back(entry.spelling);
    return found;
  }

  [[nodiscard]] std::optional<std::int64_t> nominal_batch() const {
    const auto given = all_.own == nullptr ? Entries() : matching(all_.entries, all_.own->nominal_batch.keys);
    return given.empty() ? std::nullopt : given[0].number();
  }

  std::optional<Holder> batch_size;
  std::optional<Holder> grad_accum;
  std::optional<Holder> workers;

 private:
  [[nodiscard]] Program among(std::optional<Source> source, bool must_explain_loader = false) const {
    Entries entries;
    for (const auto& held : seen_->start.held) {
      if ((source && held.source != source) || (must_explain_loader && !explains_loader(*seen_, held.value))) continue;
      entries.push_back({key_of(held.key), held.key, std::to_string(held.value), Entry::Form::joined});
    }
    return program_holding(std::move(entries), *table_);
  }

  [[nodiscard]] std::optional<Location> locate(const Program& program, Setting setting, const Entries& batch) const {
    auto location = Finder(program, *table_, none_).find(setting, batch).location;
    return location && !location->entries.empty() ? location : std::nullopt;
  }

  [[nodiscard]] std::optional<Holder> find_in(Source source, Setting setting, bool must_explain_loader) const {
    const auto program = among(source, must_explain_loader);
    const auto batch = setting == Setting::grad_accum ? locate(program, Setting::batch_size, {}) : std::nullopt;
    auto location = locate(program, setting, batch ? batch->entries : Entries());
    if (!location) return std::nullopt;
    return Holder{parse_integer(location->value).value_or(0), source, std::move(location->entries)};
  }

  [[nodiscard]] std::optional<Holder> find(Setting setting, bool must_explain_loader = false) const {
    // Objects are read last, and so show an argument that the program has overwritten since it was parsed.
    auto late = find_in(Source::object, setting, must_explain_loader);
    for (const Source source : {Source::accelerate, Source::argument, Source::field}) {
      auto holder = find_in(source, setting, must_explain_loader);
      if (!holder) continue;
      const bool is_overwritten = late && source != Source::accelerate && !must_explain_loader &&
                                  late->value != holder->value &&
                                  last_part(late->entries[0].key) == last_part(holder->entries[0].key);
      return is_overwritten ? late : holder;
    }
    return late;
  }

  const Observation* seen_;
  const KnobTable* table_;
  std::set<std::string> none_;
  Program all_;
};

class Reconciler {
 public:
  Reconciler(const Observation& seen, const std::set<Setting>& pinned, Survey& survey)
      : seen_(&seen), pinned_(&pinned), survey_(&survey), held_(seen, *survey.inputs.table) {}

  void run() {
    find_batch_size();
    find_accumulation();
    if (!typed(Setting::workers) && held_.workers && held_.workers->value > 0) {
      offer(Setting::workers, held_.workers->value, held_.workers->where());
    } else if (!typed(Setting::workers) && seen_->workers) {
      offer(Setting::workers, *seen_->workers, "its DataLoader");
    }
    auto& inside = survey_->inside;
    for (const Setting setting : {Setting::batch_size, Setting::grad_accum, Setting::workers}) {
      const bool is_frameworks = setting != Setting::workers && planned_batch();
      if (!pinned_->contains(setting) && !is_frameworks) inside.keys[setting] = held_.keys(setting, value_of(setting));
    }
    inside.evaluation_keys = held_.evaluation_keys();
    for (const auto& held : seen_->start.held) {
      auto& largest = survey_->knobs.eval_batch_size;
      if (std::ranges::count(inside.evaluation_keys, held.key) > 0) largest = std::max(largest.value_or(0), held.value);
    }
    inside.is_batch_pinned = pinned_->contains(Setting::batch_size);
    // A batch is cut into whole pieces.
    survey_->knobs.splits_evenly = survey_->knobs.splits_evenly || seen_->loader || planned_batch();
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> planned_batch() const {
    return seen_->plan ? seen_->plan->batch_size : std::nullopt;
  }

  [[nodiscard]] std::optional<std::int64_t> value_of(Setting setting) const {
    const auto& knobs = survey_->knobs;
    return knobs.has(setting) ? parse_integer(knobs.found.at(setting).value) : std::nullopt;
  }

  /// The value that stands in the job's text, as opposed to a framework's default that trainctl would add.
  [[nodiscard]] std::optional<std::int64_t> typed(Setting setting) const {
    const auto location = survey_->locations.find(setting);
    return location != survey_->locations.end() && location->second.to_add.empty() ? value_of(setting) : std::nullopt;
  }

  void offer(Setting setting, std::int64_t value, const std::string& where) {
    if (pinned_->contains(setting) || (value_of(setting) == value && !survey_->knobs.is(setting, Via::hook))) return;
    withdraw(setting);
    survey_->knobs.found[setting] = {std::to_string(value), Via::hook, strf("{}, inside {}", where, seen_->program)};
    survey_->knobs.absent.erase(setting);
  }

  void withdraw(Setting setting) {
    survey_->knobs.found.erase(setting);
    survey_->locations.erase(setting);
    for (auto& [program, locations] : survey_->twins) locations.erase(setting);
  }

  void find_batch_size() {
    const auto in_text = typed(Setting::batch_size);
    const auto& holder = held_.batch_size;
    const auto& loader = seen_->loader;
    const bool can_resize = loader && loader->is_plain && loader->batch_size > 1;
    if (const auto planned = planned_batch()) {
      offer(Setting::batch_size, *planned, seen_->framework + "'s batch size");
      return;
    }
    if (in_text && (!loader || !loader->is_likely || explains_loader(*seen_, *in_text))) return;
    const bool is_explained = holder && (!loader || explains_loader(*seen_, holder->value));
    const auto named = in_text || !holder ? in_text : holder->value;
    if (!is_explained && can_resize && (!named || (loader->is_likely && *named <= other_unit * loader->batch_size))) {
      offer(Setting::batch_size, loader->batch_size, "its DataLoader");
    } else if (holder && (is_explained || !in_text)) {
      offer(Setting::batch_size, holder->value, holder->where());
    }
  }

  void find_accumulation() {
    auto& knobs = survey_->knobs;
    const auto& plan = seen_->plan;
    const auto& holder = held_.grad_accum;
    const bool is_in_text = typed(Setting::grad_accum).has_value();
    if (pinned_->contains(Setting::grad_accum)) return;
    if (const auto nominal = plan && plan->nominal_batch ? plan->nominal_batch : held_.nominal_batch();
        nominal && !is_in_text && knobs.has(Setting::batch_size)) {
      knobs.nominal_batch = nominal;
      withdraw(Setting::grad_accum);
    } else if (plan && plan->grad_accum) {
      // A framework accumulates for its own batch, which a pinned setting of another value is not.
      if (!plan->batch_size || plan->batch_size == value_of(Setting::batch_size))
        offer(Setting::grad_accum, *plan->grad_accum, seen_->framework + "'s accumulation");
    } else if (plan && !is_in_text && !holder) {
      withdraw(Setting::grad_accum);
      knobs.absent[Setting::grad_accum] = seen_->framework + " cannot accumulate gradients for this model";
    } else if (holder && (!is_in_text || holder->source == Source::accelerate) && !knobs.nominal_batch) {
      offer(Setting::grad_accum, holder->value, holder->where());
    }
  }

  const Observation* seen_;
  const std::set<Setting>* pinned_;
  Survey* survey_;
  Holdings held_;
};

}  // namespace

bool explains_loader(const Observation& seen, std::int64_t batch_size) {
  if (!seen.loader) return false;
  const auto size = seen.loader->batch_size;
  return batch_size == size || batch_size == size * seen.processes || batch_size == size * seen.grad_accum.value_or(1);
}

void settle_values(Observation& seen, const KnobTable& table) {
  const auto plan = seen.plan.value_or(ObservedPlan{});
  const Holdings held(seen, table);
  const auto value_of = [](const std::optional<Holder>& holder) {
    return holder ? std::optional(holder->value) : std::nullopt;
  };
  const bool trusts_loader = seen.loader && (seen.loader->is_likely || !held.batch_size);
  seen.batch_size = plan.batch_size ? plan.batch_size
                    : trusts_loader ? seen.loader->batch_size
                                    : value_of(held.batch_size);
  seen.grad_accum = plan.grad_accum                          ? plan.grad_accum
                    : seen.batches_per_update && seen.loader ? seen.batches_per_update
                                                             : value_of(held.grad_accum);
}

std::optional<Program> program_of(const Observation& seen, const SurveyInputs& inputs) {
  const auto& start = seen.start;
  if (!start.has_arguments || start.script.starts_with('-') || contains(start.script, "ipykernel")) return std::nullopt;
  Spec spec{.command = {{"python"}}, .workdir = start.folder};
  if (start.is_module) spec.command.words.emplace_back("-m");
  spec.command.words.push_back(start.script);
  spec.command.words.insert(spec.command.words.end(), start.arguments.begin(), start.arguments.end());
  auto programs = programs_in(spec, inputs.environment, *inputs.table, inputs.read, &seen);
  if (programs.size() != 1 || !programs[0].launchers.empty()) return std::nullopt;
  programs[0].script_word = start.is_module ? 2 : 1;
  return std::move(programs[0]);
}

bool is_observed_as(const Program& program, const Observation& seen) {
  return program.name == base_name(seen.start.script);
}

void add_observed_knobs(const Observation& seen, const std::set<Setting>& pinned, Survey& survey) {
  Reconciler(seen, pinned, survey).run();
}

}  // namespace trainctl::settings
