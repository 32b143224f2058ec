#include "settings/editor.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "jobfile/field.hpp"

namespace trainctl::settings {
namespace {

using Form = Entry::Form;

bool is_bare(const Entry& entry) {
  return entry.is_flag() && !entry.spelling.empty() && !entry.spelling.starts_with('-');
}

std::vector<std::string> flag_words(Style style, const std::string& key, const std::string& value) {
  if (key.ends_with('=')) return {key + value};
  if (style == Style::bare && !key.starts_with('-')) return {strf("{}={}", key, value)};
  const auto flag = key.starts_with('-') ? key : strf("{}{}", style == Style::single_dash ? "-" : "--", key);
  if (style == Style::joined) return {strf("{}={}", flag, value)};
  return value == "True" ? std::vector{flag} : std::vector{flag, value};
}

/// The setting that a key is named for, if any. `total_batch_size` and `num_batches` are no batch size.
std::string_view topic_of(const std::string& key) {
  const auto name = key.substr(key.rfind('.') + 1);
  if (has_word(name, {"total", "effective", "global", "base", "ref", "reference", "nominal"})) return "";
  if (contains(name, "accum") && !contains(key, "ema")) return "grad_accum";
  if (has_word(name, {"batch", "batchsize", "minibatch", "bs", "bsz"}) || key.ends_with("loader.size"))
    return "batch_size";
  for (const char* topic : {"workers", "device", "precision"}) {
    if (contains(name, topic)) return topic;
  }
  return "";
}

}  // namespace

WordEdit& Editor::edit_of(std::size_t word) {
  return words_.try_emplace(word, WordEdit{.word = program_->call.words.at(word)}).first->second;
}

void Editor::set(const Entry& entry, const std::string& value) {
  if (entry.literal && entry.value == value) return;
  switch (entry.form) {
    case Form::alone:
      edit_of(entry.word).after = value == "True" ? std::vector<std::string>() : std::vector{value};
      break;
    case Form::spaced: edit_of(entry.word + 1).text = value; break;
    case Form::positional: edit_of(entry.word).text = value; break;
    case Form::joined: {
      const auto& text = program_->call.words.at(entry.word).text;
      edit_of(entry.word).text = text.substr(0, text.size() - entry.value.size()) + value;
      break;
    }
    case Form::in_file:
      if (entry.at.length > 0) {
        set_in_file(entry, value);
        break;
      }
      [[fallthrough]];
    case Form::overridden: add_flag(entry.spelling, value, entry.form == Form::in_file); break;
    case Form::parameter:
    case Form::variable: assigned_.emplace_back(entry, value); break;
  }
}

// No other key may change with the entry. So a merged key is overridden in its own map, and the keys that repeat a
// changed value are given the old one, unless they are set too or are named for the same setting.
void Editor::set_in_file(const Entry& entry, const std::string& value) {
  const auto& document = program_->documents.at(entry.document);
  const auto old = document.file.text.substr(entry.at.offset, entry.at.length);
  if (entry.merge_key) {
    overrides_[{entry.document, entry.key}] = {entry, value};
    return;
  }
  auto& changes = files_[entry.document];
  changes[{entry.at.offset, entry.at.length}] = render_value(document.format, value, old);
  const auto others = entries_of(document);
  std::set<std::size_t> followers;
  for (const auto& other : others) {
    if (const auto topic = topic_of(other.key); !topic.empty() && topic == topic_of(entry.key))
      followers.insert(other.at.offset);
  }
  for (const auto& other : others) {
    if (other.at.offset != entry.at.offset || other.at.length == 0) continue;
    for (const auto& alias : other.aliases) {
      if (!followers.contains(alias.offset)) changes.try_emplace({alias.offset, alias.length}, old);
    }
    if (other.merge_key) overrides_.try_emplace({entry.document, other.key}, other, entry.value);
  }
}

void Editor::turn(const Entry& entry, bool on) {
  if (entry.switched() == on) return;
  if (!jobfile::parse_boolean(entry.value)) {
    if (entry.is_flag() && !on) edit_of(entry.word).dropped = true;
    if (on) set(entry, "True");
  } else if (parse_integer(entry.value)) {
    set(entry, on ? "1" : "0");
  } else {
    const std::string word = on ? "True" : "False";
    set(entry, entry.value == lower(entry.value) ? lower(word) : word);
  }
}

void Editor::drop(const Entry& entry) {
  // A switch that is given its value may be on by default. 0 and 1 alone may name a card.
  const bool is_given =
      jobfile::parse_boolean(entry.value) && (!parse_integer(entry.value) || entry.key.starts_with("use_"));
  if (!entry.is_flag() || is_bare(entry) || is_given) {
    if (entry.switched().has_value()) turn(entry, false);
    return;
  }
  edit_of(entry.word).dropped = true;
  // A switch may stand before a word that is not its own. What a dropped flag takes names devices.
  const bool takes_next_word =
      !entry.literal || entry.value == "all" ||
      entry.value.substr(entry.value.rfind(':') + 1).find_first_not_of("0123456789,-") == std::string::npos;
  if (entry.form == Form::spaced && takes_next_word) edit_of(entry.word + 1).dropped = true;
}

void Editor::rename(const Entry& entry, std::string_view from, std::string_view to) {
  const auto name = replace_all(entry.spelling, from, to);
  if (entry.is_flag()) {
    edit_of(entry.word).text = name + program_->call.words.at(entry.word).text.substr(entry.spelling.size());
  } else if (entry.form == Form::in_file) {
    const auto old = program_->documents.at(entry.document).file.text.substr(entry.key_at.offset, entry.key_at.length);
    files_[entry.document][{entry.key_at.offset, entry.key_at.length}] = replace_all(old, from, to);
  } else {
    turn(entry, false);
    if (!entry.is_in_notebook()) add_flag(name, "True", true);
  }
}

void Editor::add_flag(std::string key, const std::string& value, bool is_new) {
  if (is_new) added_.push_back(normalize(key.substr(0, key.find('='))));
  auto style = program_->own == nullptr ? Style::spaced : program_->own->style;
  if (program_->uses_hydra() && !key.starts_with('-')) {
    style = Style::bare;
    // Hydra refuses to override a key that its files do not have, and to add one that they have.
    if (is_new && !key.starts_with('+')) key.insert(0, "++");
  }
  new_flags_[normalize(key)] = flag_words(style, key, value);
}

void Editor::add(const std::string& key, const std::string& value) {
  const bool is_spelled = key.starts_with('-') || key.ends_with('=');
  const auto neighbours =
      program_->own == nullptr || is_spelled ? Entries() : matching(program_->entries, program_->own->beside);
  if (neighbours.empty() || (neighbours[0].is_flag() && !is_bare(neighbours[0]) && !contains(neighbours[0].key, "."))) {
    add_flag(key, value, true);
    return;
  }
  const auto& neighbour = neighbours[0];
  if (neighbour.form == Form::in_file) {
    add_beside(neighbour, key, value);
    return;
  }
  const auto start = neighbour.spelling.find_first_not_of("+-");
  const auto path = neighbour.spelling.substr(
      start, neighbour.spelling.rfind('.') + 1 > start ? neighbour.spelling.rfind('.') + 1 - start : 0);
  add_flag(neighbour.spelling.starts_with('-') ? strf("--{}{}", path, key) : strf("{}{}=", path, key), value, true);
}

void Editor::add_beside(const Entry& neighbour, const std::string& key, const std::string& value) {
  added_.push_back(normalize(key));
  insert(neighbour.document, neighbour, key, value);
}

void Editor::insert(std::size_t document, const Entry& neighbour, const std::string& key, const std::string& value) {
  const auto [offset, text] = insertion(program_->documents.at(document), neighbour, key, value);
  files_[document][{offset, 0}] += text;
}

void Editor::add_to_launcher(const Stage& stage, const std::string& key, const std::string& value) {
  added_.push_back(normalize(key));
  std::ranges::move(flag_words(Style::spaced, key, value), std::back_inserter(edit_of(stage.name_end).after));
}

void Editor::append(const std::vector<std::string>& words) {
  for (const auto& word : words) {
    if (word.starts_with("--")) added_.push_back(normalize(word.substr(0, word.find('='))));
    appended_.push_back(word);
  }
}

void Editor::change_files(const CopyPlacer& place_copy, std::vector<ChangedFile>& changed) {
  // From the last file, since each comes after the file that refers to it.
  for (auto number = program_->documents.size(); number-- > 0;) {
    const auto& document = program_->documents[number];
    for (const auto& [place, change] : overrides_) {
      const auto& [entry, value] = change;
      if (place.first == number)
        insert(number, entry, document.file.text.substr(entry.key_at.offset, entry.key_at.length), value);
    }
    const auto changes = files_.find(number);
    if (changes == files_.end()) continue;
    ChangedFile file{document.file.path, document.file.text, with_changes(document.file.text, changes->second),
                     place_copy(*program_, document)};
    if (!file.copy.empty()) {
      // A copy beside the original is named as the original was: from the same folder, or through the same links.
      const auto& named = document.reference.value;
      const auto folder_of = [](const std::string& path) { return path.substr(0, path.rfind('/') + 1); };
      set(document.reference,
          folder_of(file.copy) == folder_of(file.path) ? folder_of(named) + base_name(file.copy) : file.copy);
    }
    // Where the command calls the trainer twice, both calls get the same text.
    if (std::ranges::count(changed, file.path, &ChangedFile::path) == 0) changed.push_back(std::move(file));
  }
}

std::vector<WordEdit> Editor::take_edits() {
  // argparse, which reads Hydra's overrides, wants them all in a row.
  auto last_override = program_->call.words.size() - 1;
  for (const auto& entry : program_->entries) {
    if (is_bare(entry) && program_->uses_hydra()) last_override = entry.word;
  }
  for (const auto& [key, flag] : new_flags_) std::ranges::copy(flag, std::back_inserter(edit_of(last_override).after));
  for (const auto& word : appended_) edit_of(last_override).after.push_back(word);
  std::vector<WordEdit> all;
  all.reserve(words_.size());
  for (auto& [word, edit] : words_) all.push_back(std::move(edit));
  return all;
}

}  // namespace trainctl::settings
