#include "settings/locations.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "settings/python_source.hpp"

namespace trainctl::settings {
namespace {

constexpr std::size_t most_entries = 200;

/// Narrows `entries` to those that pass, if any does.
template <typename Test>
void prefer(Entries& entries, Test test) {
  if (std::ranges::any_of(entries, test)) std::erase_if(entries, std::not_fn(test));
}

bool is_device(const std::string& value, bool numbered) {
  const auto name = lower(value.substr(0, value.find(':')));
  return is_listed(name, " cuda gpu mps xpu npu cpu auto ") ||
         (numbered && value.find_first_not_of("0123456789,-[] ") == std::string::npos);
}

/// `val_batch_size` as `batch_size`.
std::string without_words(const std::string& key, const std::vector<std::string>& words) {
  auto parts = split(key.substr(key.rfind('.') + 1), '_');
  std::erase_if(parts, [&](const std::string& part) { return std::ranges::count(words, part) > 0; });
  return join(parts, "_");
}

/// `a.b` of `a.b.c`.
std::string section_of(const std::string& key) { return key.substr(0, contains(key, ".") ? key.rfind('.') : 0); }

/// The top level counts as such a section.
bool is_section_for_training(const std::string& section, const KnobTable& table) {
  const auto words = split(section.substr(section.rfind('.') + 1), '_');
  return section.empty() || std::ranges::all_of(words, [&](const auto& word) {
           return std::ranges::count(table.training_words, word) > 0;
         });
}

/// Whether this entry's YAML map is merged into a map for the training, in which another of `entries` replaces it.
bool is_overridden(const Entry& entry, const Entries& entries, const KnobTable& table) {
  return std::ranges::any_of(entries, [&](const Entry& other) {
    return !entry.is_flag() && other.document == entry.document && other.overrides == entry.at.offset &&
           (has_word(other.key, {"train", "training"}) || is_section_for_training(section_of(other.key), table));
  });
}

/// A map that is named as a template is there to be merged, and the program reads the map that merges it.
bool is_in_template(const Entry& entry) {
  const auto section = section_of(entry.key);
  return section.starts_with('_') || section.starts_with('.') || section.starts_with("x_") ||
         has_word(section, {"default", "defaults", "base", "common", "shared", "template", "templates", "anchors"});
}

}  // namespace

std::optional<PrecisionEntry> precision_of(const Program& program, const Entry& entry) {
  if (!entry.literal && !entry.switched()) return std::nullopt;
  // Whatever the key of an entry that `knobs:` named, its value can be read.
  for (const bool by_key : {true, false}) {
    for (const auto* dialect : program.dialects) {
      for (const auto& spelling : dialect->precision) {
        if (by_key && matching({entry}, spelling.keys).empty()) continue;
        const auto place = std::ranges::find(spelling.values, entry.value) - spelling.values.begin();
        if (entry.literal && place < std::ssize(spelling.values))
          return PrecisionEntry{&spelling, static_cast<Precision>(place)};
        if (const auto on = entry.switched(); by_key && spelling.turns_on && on) {
          return PrecisionEntry{&spelling, *on ? *spelling.turns_on : Precision::fp32};
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<std::pair<std::int64_t, std::int64_t>> factors_of(const Total& total, std::int64_t processes) {
  const auto number = [](const std::optional<Entry>& entry) { return entry ? entry->number() : std::nullopt; };
  auto batch = number(total.batch_size);
  auto accumulation = number(total.grad_accum);
  if ((total.batch_size && !batch) || (total.grad_accum && !accumulation)) return std::nullopt;
  const auto whole = number(total.total);
  if (batch && (accumulation || !whole)) return std::pair(*batch, accumulation.value_or(1));
  const auto divisor = batch.value_or(accumulation.value_or(1)) * (total.kind->per_process ? processes : 1);
  if (!whole || divisor == 0 || *whole % divisor != 0) return std::nullopt;
  return batch ? std::pair(*batch, *whole / divisor) : std::pair(*whole / divisor, accumulation.value_or(1));
}

Location Finder::location_of(Entries entries, std::string value) const {
  std::vector<std::string> places;
  for (const auto& entry : entries) {
    if (auto place = program_->describe(entry); std::ranges::count(places, place) == 0 && places.size() < 4) {
      places.push_back(std::move(place));
    }
  }
  const auto via = program_->is_notebook ? Via::parameter : (entries.at(0).is_flag() ? Via::flag : Via::config);
  return {.entries = std::move(entries), .value = std::move(value), .via = via, .where = join(places, " and ")};
}

Entries Finder::candidates(Setting setting, const Spelling& spelling) const {
  const auto useful = [&](const Keys& keys) {
    auto found = matching(program_->entries, keys);
    std::erase_if(found, [&](const Entry& entry) {
      const bool refers_elsewhere = !entry.is_flag() && (entry.value.empty() || contains(entry.value, "${"));
      return entry.form == Entry::Form::alone || refers_elsewhere ||
             (setting != Setting::workers && has_word(entry.key, table_->eval_words));
    });
    return found;
  };
  if (!spelling.ranked) return useful(spelling.keys);
  Entries found;
  for (std::size_t i = 0; found.empty() && i < spelling.keys.size(); ++i) found = useful({spelling.keys[i]});
  return found;
}

// `ema.update_freq` has the name of an accumulation, and is none. The vaguer the name, the more its section must say.
bool Finder::is_of_the_training(const Entry& entry, const Keys& keys, const Entries& batch) const {
  const auto name = entry.key.substr(entry.key.rfind('.') + 1);
  if (std::ranges::count(keys, entry.key, normalize) > 0 || contains(name, "grad")) return true;
  auto section = section_of(entry.key);
  if (!contains(name, "accum") && !is_section_for_training(section, *table_)) return false;
  const auto holds_batch = [&](const Entry& size) { return size.key.starts_with(section + "."); };
  for (; !section.empty() && std::ranges::none_of(batch, holds_batch); section = section_of(section)) {
    if (!is_section_for_training(section, *table_)) return false;
  }
  return true;
}

Lookup Finder::settle(Setting setting, Entries entries) const {
  if (entries.empty()) return {};
  const auto least = row_of(setting).least;
  prefer(entries, std::mem_fn(&Entry::is_flag));
  const auto parameters = program_->is_notebook ? entries : Entries();
  prefer(entries, [&](const Entry& entry) {
    return std::ranges::any_of(parameters, [&](const Entry& other) {
      return other.form == Entry::Form::parameter && other.spelling == entry.spelling;
    });
  });
  if (entries.size() > most_entries)
    return {.problem = strf("it is unclear which of {} values is meant", entries.size())};
  const auto all = entries;
  const auto is_replaced = [&](const Entry& entry) { return is_overridden(entry, all, *table_); };
  const auto is_for_training = [](const Entry& entry) { return has_word(entry.key, {"train", "training"}); };
  prefer(entries,
         [&](const Entry& entry) { return !is_replaced(entry) || (is_for_training(entry) && !is_in_template(entry)); });
  // A flag that only the run can tell may be the one that counts.
  const auto is_unknown = [](const Entry& entry) { return entry.is_flag() && !entry.literal; };
  prefer(entries, [&](const Entry& entry) { return entry.number(least).has_value() || is_unknown(entry); });
  if (const auto unknown = std::ranges::find_if(entries, is_unknown); unknown != entries.end()) {
    Lookup lookup{
        .problem =
            strf("only the run can tell the value of {0}, so it is no number that trainctl can read; write the number "
                 "there, or give the job a `{1}`, which replaces it",
                 program_->describe(*unknown), name_of(setting))};
    if (std::ranges::count(entries, unknown->key, &Entry::key) == std::ssize(entries))
      lookup.unknown = location_of(entries, "");
    return lookup;
  }
  // Of a repeated flag, the last counts.
  const auto value_of = [&](const Entry& entry) {
    const auto last =
        std::find_if(entries.rbegin(), entries.rend(), [&](const Entry& other) { return other.key == entry.key; });
    return (entry.is_flag() ? *last : entry).number(least);
  };
  const auto agree = [&] {
    return std::ranges::all_of(entries, [&](const Entry& entry) { return value_of(entry) == value_of(entries[0]); });
  };
  if (!agree() && std::ranges::none_of(entries, is_replaced)) prefer(entries, is_for_training);

  const auto& first = entries[0];
  if (!agree()) {
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < entries.size() && i < 4; ++i) {
      shown.push_back(strf("{} is {}", program_->describe(entries[i]), entries[i].value));
    }
    const bool is_one_variable = std::ranges::count(entries, first.spelling, &Entry::spelling) == std::ssize(entries);
    return {.problem = strf("it is unclear which value is meant: {}; {}", join(shown, ", "),
                            program_->is_notebook && is_one_variable
                                ? "tag the cell of the one to change `parameters`"
                                : strf("name the one with `knobs: {{{}: {}}}`", name_of(setting), first.spelling))};
  }
  if (const auto value = value_of(first)) return {location_of(std::move(entries), std::to_string(*value))};
  return {.problem =
              strf("{} is `{}`, which is not a {}whole number{}", program_->describe(first), shorten(first.value, 40),
                   least > 0 ? "positive " : "", first.literal ? "" : " that trainctl can read")};
}

Lookup Finder::find_in_totals(Setting setting) const {
  for (const auto& total : program_->totals) {
    const auto factors = factors_of(total, program_->processes());
    const auto& given = setting == Setting::batch_size ? total.batch_size : total.grad_accum;
    const auto shown = given ? given : (total.total ? total.total : total.batch_size);
    if (!factors || !shown) continue;
    auto location =
        location_of({*shown}, std::to_string(setting == Setting::batch_size ? factors->first : factors->second));
    location.entries.clear();  // The file's three keys are changed together.
    return {std::move(location)};
  }
  return {};
}

Lookup Finder::find_precision(const Entries& entries) const {
  Entries found;
  auto precision = Precision::fp32;
  for (const auto& entry : entries) {
    const auto given = precision_of(*program_, entry);
    if (!given) continue;
    found.push_back(entry);
    precision = std::min(precision, given->precision);
  }
  if (found.empty()) return {};
  std::ranges::stable_partition(found, [&](const Entry& entry) {
    return precision_of(*program_, entry).value_or(PrecisionEntry{}).precision == precision;
  });
  return {location_of(std::move(found), std::string(name_of(precision)))};
}

Lookup Finder::find_device(const Entries& entries, bool numbered) const {
  Entries found;
  std::ranges::copy_if(entries, std::back_inserter(found), [&](const Entry& entry) {
    return entry.literal && entry.form != Entry::Form::alone && is_device(entry.value, numbered);
  });
  if (found.empty()) return {};
  auto value = found[0].value.empty() ? "auto" : found[0].value;
  return {location_of(std::move(found), std::move(value))};
}

bool Finder::takes(const std::string& key) const {
  if (program_->is_notebook || refused_->contains(normalize(key))) return false;
  const bool has_more =
      std::ranges::any_of(table_->parsers, [&](const auto& mark) { return contains(program_->source, mark); });
  return !program_->declares_all || has_more || std::ranges::any_of(program_->declared, [&](const Keys& spellings) {
    return std::ranges::count(spellings, normalize(key), normalize) > 0;
  });
}

std::optional<Location> Finder::by_default(const Spelling& spelling) const {
  if (spelling.fallback.empty() || !takes(spelling.keys.at(0))) return std::nullopt;
  auto value = spelling.fallback;
  if (parse_integer(value)) {
    // DeepSpeed's file must agree with the flag, so a number there is the flag's value too.
    for (const auto& total : program_->totals) {
      const auto given = total.grad_accum ? matching({*total.grad_accum}, spelling.keys) : Entries();
      if (!given.empty() && given[0].number()) value = given[0].value;
    }
    const auto name = spelling.keys[0].substr(spelling.keys[0].rfind('.') + 1);
    // The script's own value is unknown until it is observed.
    if (parse_integer(value) < 1 || !program_->unread.empty() || gives_value_to(program_->source, name))
      return std::nullopt;
  }
  const auto neighbours = program_->own == nullptr ? Entries() : matching(program_->entries, program_->own->beside);
  const bool in_file = !neighbours.empty() && !neighbours[0].is_flag();
  return Location{.to_add = spelling.keys[0],
                  .value = std::move(value),
                  .via = in_file ? Via::config : Via::flag,
                  .where = strf("{}, which trainctl would add", spelling.keys[0])};
}

std::optional<Location> Finder::find_number(const Spelling& spelling) const {
  auto entries = matching(program_->entries, spelling.keys);
  return entries.empty() ? by_default(spelling) : settle(Setting::batch_size, std::move(entries)).location;
}

Lookup Finder::find(Setting setting, const Entries& batch) const {
  if (setting == Setting::precision) {
    Keys keys;
    for (const auto* dialect : program_->dialects) {
      for (const auto& spelling : dialect->precision) std::ranges::copy(spelling.keys, std::back_inserter(keys));
    }
    auto lookup = find_precision(matching(program_->entries, keys));
    // TRL runs in bf16 unless a switch says otherwise.
    const auto usual = program_->own == nullptr ? "" : program_->own->usual_precision;
    const bool is_off = !lookup.location || lookup.location->value == name_of(Precision::fp32);
    if (usual.empty() || !is_off || !matching(program_->entries, {usual}).empty() || !takes(usual)) return lookup;
    return {Location{.entries = lookup.location.value_or(Location{}).entries,
                     .to_add = usual,
                     .value = usual,
                     .where = strf("{}, which is on unless trainctl turns it off", usual)}};
  }
  Lookup lookup;
  std::string stranger;
  for (const auto* dialect : program_->dialects) {
    if (!lookup.is_empty()) break;
    const auto& spelling = dialect->spelling(setting);
    if (setting == Setting::device) {
      lookup = find_device(matching(program_->entries, spelling.keys), dialect->numbered_devices);
      continue;
    }
    auto entries = candidates(setting, spelling);
    std::erase_if(entries, [&](const Entry& entry) {
      if (setting != Setting::grad_accum || dialect == program_->own || is_of_the_training(entry, spelling.keys, batch))
        return false;
      stranger = strf(
          "{} is in another section than the batch size; if it is the accumulation, name it with `knobs: {{grad_accum: "
          "{}}}`",
          program_->describe(entry), entry.spelling);
      return true;
    });
    lookup = settle(setting, std::move(entries));
  }

  const auto in_totals = setting <= Setting::grad_accum ? find_in_totals(setting).location : std::nullopt;
  if (lookup.location && in_totals && lookup.location->value != in_totals->value && setting == Setting::batch_size) {
    return {.problem =
                strf("it is unclear which value is meant: {} is {}, and {} comes to {}; name the one with `knobs:`",
                     lookup.location->where, lookup.location->value, in_totals->where, in_totals->value)};
  }
  if (!lookup.is_empty()) return lookup;
  if (program_->own == nullptr) return {in_totals, in_totals ? "" : stranger};
  const auto& spelling = program_->own->spelling(setting);
  // An entry that cannot be read, such as a placeholder, must not be overruled by an added flag.
  const auto given = matching(program_->entries, spelling.keys);
  if (std::ranges::any_of(given, std::mem_fn(&Entry::is_flag))) return {};
  auto fallback = by_default(spelling);
  return {fallback && (!in_totals || in_totals->value == fallback->value) ? fallback : in_totals};
}

Lookup Finder::find_named(Setting setting, const std::string& place) const {
  const auto colon = place.rfind(':');
  const auto file = colon == std::string::npos ? "" : base_name(place.substr(0, colon));
  auto key = place.substr(colon + 1);
  if (key.ends_with('=')) key.pop_back();
  const auto is_named = [&](const Entry& entry) {
    const bool in_file = entry.form == Entry::Form::in_file;
    return (file.empty() ||
            file == (in_file ? base_name(program_->documents.at(entry.document).file.path) : program_->name)) &&
           (entry.spelling == key || !matching({entry}, {key}).empty());
  };
  for (const auto& total : program_->totals) {
    for (const auto* entry : {&total.total, &total.batch_size, &total.grad_accum}) {
      if (*entry && is_named(**entry) && setting <= Setting::grad_accum) return find_in_totals(setting);
    }
  }
  Entries entries;
  std::ranges::copy_if(program_->entries, std::back_inserter(entries), is_named);
  prefer(entries, [&](const Entry& entry) { return entry.key == normalize(key); });
  if (setting == Setting::precision) return find_precision(entries);
  return setting == Setting::device ? find_device(entries, true) : settle(setting, std::move(entries));
}

Entries Finder::eval_batches(const Location& batch) const {
  Keys keys;
  for (const auto& entry : batch.entries) keys.push_back(entry.key.substr(entry.key.rfind('.') + 1));
  Entries found;
  for (const auto* dialect : program_->dialects) {
    std::ranges::move(matching(program_->entries, dialect->eval_batch_size.keys), std::back_inserter(found));
    // A batch that is counted in tokens caps no other kind.
    if (!has_word(batch.where, {"tokens"}))
      std::ranges::copy(dialect->spelling(Setting::batch_size).keys, std::back_inserter(keys));
  }
  std::erase_if(keys,
                [&](const std::string& key) { return has_word(key, {"tokens"}) != has_word(batch.where, {"tokens"}); });
  const bool only_evaluates =
      has_word(program_->name, table_->eval_words) && batch.entries.empty() && batch.to_add.empty();
  for (const auto& entry : program_->entries) {
    if (!has_word(entry.key, table_->eval_words) && !only_evaluates) continue;
    auto plain = entry;
    plain.key = without_words(entry.key, table_->eval_words);
    if (!matching({plain}, keys).empty()) found.push_back(entry);
  }
  return found;
}

}  // namespace trainctl::settings
