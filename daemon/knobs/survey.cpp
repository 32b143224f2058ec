#include "knobs/survey.hpp"

#include <algorithm>

#include "config/placeholders.hpp"
#include "knobs/splice.hpp"
#include "model/text.hpp"

namespace trainctl::knobs {
namespace {

constexpr std::array settings{Setting::batch_size, Setting::grad_accum, Setting::workers, Setting::precision,
                              Setting::device};

std::optional<std::string> stated(const Spec& spec, Setting setting) {
  const auto text = [](std::optional<std::int64_t> number) {
    return number ? std::optional(std::to_string(*number)) : std::nullopt;
  };
  switch (setting) {
    case Setting::batch_size: return text(spec.batch_size);
    case Setting::grad_accum: return text(spec.grad_accum);
    case Setting::workers: return text(spec.workers);
    case Setting::precision:
      return spec.precision ? std::optional(std::string(name_of(*spec.precision))) : std::nullopt;
    case Setting::device: break;
  }
  return spec.device;
}

/// Fills in {key} and {key:default} from the program's values; nothing if one has none.
std::optional<std::string> glob_for(const Program& program, std::string pattern) {
  for (auto open = pattern.find('{'); open != std::string::npos;) {
    const auto close = pattern.find('}', open);
    const auto parts = split(pattern.substr(open + 1, close - open - 1), ':');
    auto given = matching(program.entries, {parts[0]});
    std::erase_if(given, [](const Entry& entry) { return entry.value.empty(); });
    if (close == std::string::npos || (given.empty() ? parts.size() < 2 : !given[0].literal)) return std::nullopt;
    const auto value = escape_glob(given.empty() ? parts[1] : given[0].value);
    pattern.replace(open, close - open + 1, value);
    open = pattern.find('{', open + value.size());
  }
  if (program.call.folder.empty() && !pattern.starts_with('/')) return std::nullopt;
  return path_from(escape_glob(program.call.folder), pattern);
}

class Surveyor {
 public:
  Surveyor(const Spec& spec, Survey& survey) : spec_(&spec), survey_(&survey), placeholders_(placeholders_used(spec)) {}

  void run() {
    choose_trainer();
    for (const Setting setting : settings) add_knob(setting);
    if (!survey_->knobs.has(Setting::batch_size)) advise_on_batch();
    if (const auto* program = trainer()) {
      read_accumulation(*program);
      read_resumption(*program);
    } else if (!spec_->checkpoint.args.empty()) {
      survey_->doubts.push_back({"checkpoint_args",
                                 "the command has no program that could take `checkpoint.args`; "
                                 "put {checkpoint} in it instead"});
    }
  }

 private:
  [[nodiscard]] const Program* trainer() const {
    return survey_->trainer ? &survey_->programs[*survey_->trainer] : nullptr;
  }

  [[nodiscard]] Finding look_for(Setting setting, const Program& program) const {
    const auto place = spec_->knobs.find(setting);
    const auto finder = survey_->finder(program);
    return place == spec_->knobs.end() || place->second.empty() ? finder.find(setting)
                                                                : finder.find_named(setting, place->second);
  }

  /// The one that has the batch size; else by its framework, its name, and its place in the command.
  void choose_trainer() {
    const auto& programs = survey_->programs;
    const auto& eval_words = survey_->surroundings.table->eval_words;
    std::vector<std::string> batches;
    std::set<std::string> values;
    int named_so = 0;
    std::array<bool, 6> best{};
    for (std::size_t i = 0; i < programs.size(); ++i) {
      const auto& program = programs[i];
      const auto batch = look_for(Setting::batch_size, program);
      const bool trains = has_word(program.name, {"train", "training", "trainer", "finetune", "pretrain", "fit"});
      const bool evaluates = !trains && has_word(program.name, eval_words);
      const std::array rank{!evaluates,
                            !batch.is_empty(),
                            trains,
                            program.own != nullptr,
                            !program.call.piped_into,
                            program.is_python || is_script(program.name)};
      if (rank >= best) {
        best = rank;
        survey_->trainer = i;
      }
      if (!batch.site || evaluates) continue;
      batches.push_back(strf("{} has {}", program.name, batch.site->value));
      values.insert(batch.site->value);
      named_so += trains ? 1 : 0;
    }
    if (const auto* chosen = trainer();
        chosen != nullptr && batches.size() > 1 && (values.size() > 1 || named_so != 1)) {
      const auto site = look_for(Setting::batch_size, *chosen).site.value_or(Site{});
      rivals_ =
          strf("it is unclear which value is meant: {}; name the one with `knobs: {{batch_size: {}:{}}}`",
               join(batches, ", "), chosen->name, site.entries.empty() ? "--batch-size" : site.entries[0].spelling);
    }
  }

  /// A flag or key that `knobs:` names and the job does not have is added, if its first value is known.
  [[nodiscard]] Finding add_named(Setting setting, const std::string& place) const {
    auto value = stated(*spec_, setting);
    const auto* program = trainer();
    if (program == nullptr || (!place.starts_with('-') && !place.ends_with('=')) || contains(place, ":")) {
      return {.problem = strf("`knobs.{}` names {}, which is not in the command or in a config file that it names",
                              name_of(setting), place)};
    }
    std::string fallback = setting == Setting::grad_accum ? "1" : (setting == Setting::device ? "auto" : "");
    for (const auto& flag : program->declared) {
      if (std::ranges::count(flag.spellings, place) > 0 && parse_integer(flag.fallback) > 0) fallback = flag.fallback;
    }
    if (!survey_->surroundings.refused.contains(normalize(place)) && (value || !fallback.empty())) {
      return {Site{.to_add = place, .value = value ? "" : fallback, .where = place + ", which trainctl would add"}};
    }
    return {.problem =
                value || !fallback.empty()
                    ? strf("the program did not take {}, which `knobs.{}` names", place, name_of(setting))
                    : strf("`knobs.{0}` names {1}, which is not in the command; add it there, or give the job a `{0}`",
                           name_of(setting), place)};
  }

  [[nodiscard]] Finding find(Setting setting) const {
    if (setting == Setting::batch_size && !rivals_.empty()) return {.problem = rivals_};
    auto finding = trainer() == nullptr ? Finding{} : look_for(setting, *trainer());
    const auto place = spec_->knobs.find(setting);
    return finding.is_empty() && place != spec_->knobs.end() ? add_named(setting, place->second) : finding;
  }

  void add_knob(Setting setting) {
    auto& knobs = survey_->knobs;
    const std::string name(name_of(setting));
    const auto value = stated(*spec_, setting);
    const auto place = spec_->knobs.find(setting);
    const bool is_named = place != spec_->knobs.end();
    if (is_named && place->second.empty()) {
      knobs.absent[setting] = strf("`knobs.{}` is false", name);
      return;
    }
    const bool has_placeholder = placeholders_.contains(name);
    auto finding = has_placeholder && !is_named ? Finding{} : find(setting);
    if (is_named && !finding.site) survey_->doubts.push_back({"knob_missing", finding.problem});

    if (finding.site) {
      knobs.found[setting] = {value.value_or(finding.site->value), finding.site->via, finding.site->where};
      survey_->sites[setting] = std::move(*finding.site);
    } else if (has_placeholder) {
      knobs.found[setting] = {value.value_or("auto"), Via::placeholder, strf("{{{}}}", name)};
    } else if (setting == Setting::batch_size && spec_->hook == Hook::scale && finding.is_empty()) {
      const auto in_script = trainer() == nullptr ? std::nullopt : hard_coded_batch(trainer()->source);
      knobs.found[setting] = {value.value_or(in_script.value_or("")), Via::hook, "the start-up hook"};
    } else if (value) {
      knobs.found[setting] = {*value, Via::env, variable_for(name) + ", which the script must read"};
    } else if (!finding.problem.empty()) {
      knobs.absent[setting] = std::move(finding.problem);
    }
  }

  void advise_on_batch() {
    const auto* program = trainer();
    if (program == nullptr || survey_->knobs.absent.contains(Setting::batch_size)) return;
    auto& advice = survey_->knobs.absent[Setting::batch_size];
    for (const auto& flag : program->declared) {
      const auto spelling = std::ranges::max(flag.spellings, {}, &std::string::size);
      const auto means_batch = [&](const auto* dialect) {
        return !matching({{.key = normalize(spelling), .spelling = spelling}}, dialect->batch_size.keys).empty();
      };
      if (parse_integer(flag.fallback) > 0 && std::ranges::any_of(program->dialects, means_batch)) {
        advice = strf("the command gives no batch size; add `{} {}`, which is {}'s default, and trainctl can shrink it",
                      spelling, flag.fallback, program->name);
        return;
      }
    }
    if (hard_coded_batch(program->source)) {
      advice =
          strf("the batch size is hard-coded in {}; `hook: scale` (--set hook=scale) lets trainctl shrink it there",
               program->name);
    } else {
      advice = strf(
          "no batch size was found in the command; name its flag or key under `knobs:`, or put {{batch_size}} in "
          "the command and give the job a `batch_size`{}",
          program->is_python || program->name.ends_with(".sh")
              ? "; `hook: scale` reaches one that is hard-coded in a DataLoader or in Keras's fit()"
              : "");
    }
  }

  void read_accumulation(const Program& program) {
    auto& knobs = survey_->knobs;
    knobs.splits_evenly = !program.totals.empty() || (program.own != nullptr && program.own->splits_evenly);
    if (program.own == nullptr || !knobs.has(Setting::batch_size)) return;
    if (knobs.has(Setting::grad_accum) && !knobs.is(Setting::grad_accum, Via::env)) return;
    const auto& spelling = program.own->nominal_batch;
    const auto given = matching(program.entries, spelling.keys);
    const auto nominal = given.empty() ? parse_integer(spelling.fallback) : given[0].number();
    if (!nominal) return;
    knobs.nominal_batch = nominal;
    knobs.found.erase(Setting::grad_accum);
  }

  void read_resumption(const Program& program) {
    const auto& refused = survey_->surroundings.refused;
    survey_->takes_resume_args = std::ranges::none_of(spec_->checkpoint.args, [&](const std::string& word) {
      return refused.contains(normalize(word.substr(0, word.find('='))));
    });
    const auto* dialect = program.own;
    if (dialect == nullptr) return;
    survey_->checkpoint_marker = dialect->checkpoint_marker;
    const auto finder = survey_->finder(program);
    const bool can_resume =
        (dialect->resume_needs.empty() ||
         std::ranges::count(program.call.words, dialect->resume_needs, &Word::text) > 0) &&
        std::ranges::all_of(dialect->resume.set, [&](const auto& change) { return finder.takes(change.first); });
    for (const auto& pattern : dialect->checkpoints) {
      if (auto glob = glob_for(program, pattern); glob && can_resume) survey_->checkpoints.push_back(std::move(*glob));
    }
  }

  const Spec* spec_;
  Survey* survey_;
  std::set<std::string> placeholders_;
  std::string rivals_;  ///< Where several programs have a batch size: which.
};

}  // namespace

std::set<std::string> placeholders_used(const Spec& spec) {
  std::set<std::string> used;
  const auto add = [&](const std::vector<config::Placeholder>& found) {
    for (const auto& placeholder : found) used.insert(placeholder.name);
  };
  for (const auto& word : spec.command.words) {
    add(spec.command.shell ? config::find_shell_placeholders(word) : config::find_placeholders(word));
  }
  for (const auto& [name, value] : spec.env) add(config::find_placeholders(value));
  return used;
}

Survey survey(const Spec& spec, Surroundings surroundings) {
  Survey result{.surroundings = std::move(surroundings)};
  const auto& [table, environment, read, refused] = result.surroundings;
  result.programs = programs_in(spec, environment, *table, read);
  for (const auto& program : result.programs) {
    const auto count = program.processes();
    result.processes = count == 0 || result.processes == 0 ? 0 : std::max(result.processes, count);
  }
  Surveyor(spec, result).run();
  return result;
}

}  // namespace trainctl::knobs
