#include "knobs/splice.hpp"

#include <algorithm>

#include "config/placeholders.hpp"
#include "model/text.hpp"

namespace trainctl::knobs {
namespace {

using config::Quoting;

std::string as_script_word(const std::string& word, Environment& variables) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=.,:/";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  const auto name = strf("TRAINCTL_WORD_{}", variables.size() + 1);
  variables[name] = word;
  return strf("\"${{{}}}\"", name);
}

std::string edit_script(std::string_view script, const std::vector<WordEdit>& edits, Environment& variables) {
  std::string result;
  std::size_t done = 0;
  for (const auto& edit : edits) {
    if (!edit.word.at) continue;
    const auto [offset, length] = *edit.word.at;
    result += script.substr(done, offset - done);
    if (!edit.dropped) result += edit.text ? as_script_word(*edit.text, variables) : script.substr(offset, length);
    for (const auto& word : edit.after) result.append(" ").append(as_script_word(word, variables));
    done = offset + length;
  }
  return result.append(script.substr(done));
}

}  // namespace

std::string variable_for(std::string_view name) {
  return name == "name" ? "TRAINCTL_JOB_NAME" : "TRAINCTL_" + upper(name);
}

std::string splice(std::string_view text, const std::vector<config::Placeholder>& places,
                   const std::function<std::string(const config::Placeholder&)>& replacement) {
  std::string result;
  std::size_t done = 0;
  for (const auto& place : places) {
    result.append(text.substr(done, place.offset - done)).append(replacement(place));
    done = place.offset + place.length();
  }
  return result.append(text.substr(done));
}

std::string fill_text(std::string_view text, const Values& values) {
  return splice(text, config::find_placeholders(text), [&](const auto& place) { return values.at(place.name); });
}

std::string reference_to(const std::string& variable, const std::string& value, Quoting quoting) {
  auto reference = strf("${{{}}}", variable);
  switch (quoting) {
    case Quoting::none: return strf("\"{}\"", reference);
    case Quoting::single: return strf("'\"{}\"'", reference);
    case Quoting::ansi: return strf("'\"{}\"$'", reference);
    case Quoting::expanding: return reference;
    case Quoting::verbatim: break;
  }
  // Nothing expands in a quoted here-document. Only a line of its own could end it, so the value gets none.
  return replace_all(value, "\n", " ");
}

std::string fill_script(std::string_view script, const Values& values) {
  return splice(script, config::find_shell_placeholders(script), [&](const config::Placeholder& place) {
    return reference_to(variable_for(place.name), values.at(place.name), place.quoting);
  });
}

Filled fill_command(const Command& command, const std::vector<WordEdit>& edits, const Values& values) {
  Filled filled{.command = {.shell = command.shell}};
  std::map<std::size_t, const WordEdit*> whole_words;
  for (const auto& edit : edits) {
    if (!edit.word.at) whole_words[edit.word.argument] = &edit;
  }
  const auto script = script_among(command);
  auto& words = filled.command.words;
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const auto found = whole_words.find(i);
    const auto edit = found == whole_words.end() ? WordEdit{} : *found->second;
    if (i == script) {
      words.push_back(fill_script(edit_script(command.words[i], edits, filled.variables), values));
    } else if (!edit.dropped) {
      words.push_back(edit.text ? *edit.text : fill_text(command.words[i], values));
    }
    words.insert(words.end(), edit.after.begin(), edit.after.end());
  }
  return filled;
}

void lead_search_path(const std::string& variable, const std::string& folder, Filled& filled) {
  const auto assignment = variable + "=";
  const auto script = script_among(filled.command);
  auto& words = filled.command.words;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i != script && words[i].starts_with(assignment)) words[i].insert(assignment.size(), folder + ":");
  }
  if (!script) return;
  const auto text = words[*script];
  std::size_t inserted = 0;
  config::scan_shell(text, [&](const config::ShellPiece& piece) {
    const bool starts_word = piece.offset == 0 || contains(" \t\n;(&|", text.substr(piece.offset - 1, 1));
    if (piece.quoting != Quoting::none || !starts_word ||
        text.compare(piece.offset, assignment.size(), assignment) != 0)
      return;
    const auto entry = as_script_word(folder, filled.variables) + ":";
    words[*script].insert(piece.offset + assignment.size() + inserted, entry);
    inserted += entry.size();
  });
}

Command without_value_for(const std::string& variable, Command command) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,-/${}";
  const std::string assignment = variable + "=";
  for (auto& word : command.words) {
    for (auto at = word.find(assignment); at != std::string::npos; at = word.find(assignment, at + 1)) {
      const auto start = at + assignment.size();
      const auto quote = word.substr(start, word.find_first_of("'\"", start) == start ? 1 : 0);
      auto end = std::min(word.find_first_not_of(plain, start + quote.size()), word.size());
      if (word.compare(end, quote.size(), quote) != 0) continue;
      end += quote.size();
      // Anything that is not a plain value by itself, such as $(pick-gpu), stays.
      const bool starts_word = at == 0 || contains(" \t\n;(&|", word.substr(at - 1, 1));
      if (starts_word && contains(" \t\n;)&", word.substr(end, 1))) word.erase(start, end - start);
    }
  }
  return command;
}

}  // namespace trainctl::knobs
