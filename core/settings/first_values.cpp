#include "settings/first_values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jobfile/shell_commands.hpp"
#include "settings/entry.hpp"

namespace trainctl::settings {
namespace {

constexpr std::string_view token_ends = " \t\n,;()[]&|<>*";
/// No more is looked at on either side of a placeholder, so that a text of nothing else takes no long time.
constexpr std::size_t reach = 300;

/// Whether the value of this flag, variable or key is a path or a name.
bool takes_name(std::string_view key) {
  const auto plain = normalize(jobfile::without_quotes(key));
  const auto last = plain.substr(plain.find_last_of("_.{") + 1);
  if (has_word(plain, {"device", "precision", "dtype", "accelerator"})) return false;
  return std::ranges::any_of(std::array{"name", "dir", "path", "file"},
                             [&](const char* ending) { return last.ends_with(ending); }) ||
         has_word(last,
                  split("o out output outputs dest folder root id tag tags project group prefix suffix title label "
                        "exp experiment version comment notes save ckpt checkpoint checkpoints log logs result "
                        "results run weights",
                        ' '));
}

/// Whether a path or a name follows this word, which may be no flag at all.
bool leads_to_name(std::string_view word) {
  if (word == ">" || word == "cd") return true;
  if (word.ends_with(':')) return takes_name(word.substr(0, word.size() - 1));
  return !contains(word, "=") && (word.starts_with('-') || word == "mkdir") && takes_name(word);
}

/// `s/64/{batch_size}/` is no path.
bool is_sed_command(const std::string& text) {
  return text.size() > 1 && text[0] == 's' && contains("/|#", text.substr(1, 1)) &&
         std::ranges::count(text, text[1]) >= 3;
}

bool has_letter(std::string_view text) { return lower(text) != upper(text) || contains(text, "_"); }

bool names_a_setting(std::string_view key) {
  return has_word(normalize(key), {"batch", "bs", "accum", "accumulation", "workers"});
}

/// With a letter for each `$(…)`, which gives a part of the word whatever is inside it.
std::string without_substitutions(std::string text) {
  for (auto open = text.rfind("$("); open != std::string::npos; open = text.rfind("$(")) {
    const auto close = text.find(')', open);
    if (close == std::string::npos) break;
    text.replace(open, close - open + 1, "x");
  }
  return text;
}

/// As `./`, `~/` and `runs/lr=1,bs=` do, and `1000/` and `out=a/b,bs=` do not.
bool begins_path(std::string_view left) {
  if (left.starts_with("--")) left.remove_prefix(left.find('=') + 1);
  const auto slash = left.find('/');
  if (slash == std::string_view::npos || left.find_first_of(" \t\n(={") < slash || contains(left, " ")) return false;
  return slash == 0 || has_letter(left.substr(0, slash)) || left.starts_with('.') || left.starts_with('~');
}

/// `is_named` says that the whole text is given as a path or a name.
bool stands_in_name(std::string_view text, jobfile::Span at, bool is_named) {
  const auto plain = [](std::string_view part) { return without_substitutions(jobfile::without_quotes(part)); };
  const auto left = plain(text.substr(0, at.offset).substr(at.offset - std::min(at.offset, reach)));
  const auto right = plain(text.substr(at.offset + at.length, reach));
  if (is_sed_command(left + right)) return false;
  if (begins_path(left)) return true;
  const auto start = left.find_last_of(token_ends) + 1;
  const auto before = left.substr(start);
  const auto after = right.substr(0, right.find_first_of(token_ends));
  const auto earlier = trim(std::string_view(left).substr(0, start));
  const auto previous = earlier.substr(earlier.find_last_of(" \t\n,") + 1);
  const auto link = before.find_last_of("=:");
  const auto key = link == std::string::npos ? "" : before.substr(0, link);
  const auto affixes = before.substr(link + 1) + after;

  const bool is_shape = affixes.find_first_not_of("x0123456789") == std::string::npos;
  if (is_shape && previous.ends_with(':') && names_a_setting(previous)) return false;
  if (is_named || leads_to_name(previous) || takes_name(key) || takes_name(before.substr(0, before.find('='))))
    return !(link != std::string::npos && previous == "-o");
  // An interpreter's arithmetic, as in `{batch_size}/2` or `n//{batch_size}`, is no path.
  if (!has_letter(affixes) || is_shape || (contains(affixes, "//") && !contains(before, "://")))
    return contains(key, "/");
  if (contains(before + after, "/")) return true;
  // `-b{batch_size}` and `--{precision}` are flags; `{precision}-mixed` and `torch.{precision}` are values.
  const bool is_flag = link == std::string::npos && before.starts_with('-');
  return !is_flag && affixes != "-mixed" && affixes != "-true" && affixes != "torch." && !contains(affixes, "+");
}

}  // namespace

std::string first_value_of(std::string_view setting) { return strf("first_{}", setting); }

bool is_in_path_or_name(std::string_view text, jobfile::Span at, std::string_view key) {
  // `-o loader.batch_size={batch_size}` is an override, not an output.
  if (key.starts_with('-') && names_a_setting(key) && at.length == text.size()) return false;
  return stands_in_name(text, at, key == "-o" ? !contains(text, "=") : leads_to_name(key));
}

std::string value_name(std::string_view text, const jobfile::Placeholder& place, std::string_view key) {
  const bool keeps_first = named<Setting>(place.name) && is_in_path_or_name(text, {place.offset, place.length()}, key);
  return keeps_first ? first_value_of(place.name) : place.name;
}

ScriptWords::ScriptWords(std::string_view script) : script_(script) {
  // A command inside a substitution comes first, so its words are not replaced by the word that holds them.
  for (const auto& command : jobfile::commands_in(script)) {
    std::string_view previous;
    for (const auto& word : command.words) {
      words_.try_emplace(word.offset, Word{word, previous});
      previous = script.substr(word.offset, word.length);
    }
    for (const auto& file : command.files) words_.try_emplace(file.offset, Word{file, ">"});
  }
}

bool ScriptWords::is_in_path_or_name(jobfile::Span at) const {
  // The innermost word that holds `at` begins last. A here-document is in no word.
  auto next = words_.upper_bound(at.offset);
  for (std::size_t tries = 0; next != words_.begin() && tries < reach; ++tries) {
    const auto& [word, key] = (--next)->second;
    if (word.offset + word.length <= at.offset) continue;
    const auto length = std::min(at.length, word.offset + word.length - at.offset);
    return settings::is_in_path_or_name(script_.substr(word.offset, word.length), {at.offset - word.offset, length},
                                        key);
  }
  return settings::is_in_path_or_name(script_, at, "");
}

std::string ScriptWords::value_name(const jobfile::Placeholder& place) const {
  const bool keeps_first =
      named<Setting>(place.name) && !place.in_arithmetic && is_in_path_or_name({place.offset, place.length()});
  return keeps_first ? first_value_of(place.name) : place.name;
}

}  // namespace trainctl::settings
