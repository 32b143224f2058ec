#include "settings/splice.hpp"

#include <algorithm>

#include "base/quoting.hpp"
#include "base/text.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/shell_commands.hpp"
#include "settings/first_values.hpp"

namespace trainctl::settings {
namespace {

using jobfile::Quoting;
using jobfile::script_among;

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

/// The variables that hold nothing but a setting that has changed, as BS does after `BS={batch_size}`, each with the
/// variable of that setting's first value.
Environment variables_of_changed_settings(std::string_view script, const Environment& env, const Values& values) {
  Environment found;
  for (const Setting setting : all_settings) {
    const std::string name(name_of(setting));
    if (!values.contains(name) || value_for(values, first_value_of(name)) == values.at(name)) continue;
    const auto first = found[variable_for(name)] = variable_for(first_value_of(name));
    const auto placeholder = strf("{{{}}}", name);
    for (const auto& [variable, value] : env) {
      if (value == placeholder) found[variable] = first;
    }
    for (const auto& command : jobfile::commands_in(script)) {
      for (const auto& word : command.words) {
        const auto parts = split(jobfile::without_quotes(script.substr(word.offset, word.length)), '=');
        if (parts.size() == 2 && parts[1] == placeholder) found[parts[0]] = first;
      }
    }
  }
  return found;
}

/// So that `BS={batch_size}; train --batch-size $BS --out runs/bs$BS` writes where its first attempt did.
std::string with_first_values_in_names(std::string_view script, const Environment& env, const Values& values) {
  const auto firsts = variables_of_changed_settings(script, env, values);
  if (firsts.empty()) return std::string(script);
  const ScriptWords words(script);
  std::string result;
  std::size_t done = 0;
  jobfile::scan_shell(script, [&](const jobfile::ShellPiece& piece) {
    const bool expands = piece.quoting == Quoting::none || piece.quoting == Quoting::expanding;
    if (!expands || piece.in_arithmetic || (piece.text != "$" && !piece.text.starts_with("${"))) return;
    const auto rest = script.substr(piece.offset + 1);
    const auto name = piece.text == "$" ? std::string_view(rest.begin(), std::ranges::find_if_not(rest, is_in_name))
                                        : piece.text.substr(2, piece.text.size() - 3);
    const auto length = name.size() + (piece.text == "$" ? 1 : 3);
    const auto first = firsts.find(std::string(name));
    if (first == firsts.end() || !words.is_in_path_or_name({piece.offset, length})) return;
    result.append(script.substr(done, piece.offset - done)).append(strf("${{{}}}", first->second));
    done = piece.offset + length;
  });
  return result.append(script.substr(done));
}

/// For the script of a shell that another program starts, which may not pass the environment on.
std::string fill_wrapped_script(std::string_view script, const Values& values) {
  const ScriptWords words(script);
  return jobfile::replace_shell_placeholders(script, [&](const jobfile::Placeholder& place) {
    return quoted_for(value_for(values, words.value_name(place)), place.quoting);
  });
}

}  // namespace

std::string variable_for(std::string_view name) {
  return name == "name" ? "TRAINCTL_JOB_NAME" : "TRAINCTL_" + upper(name);
}

const std::string& value_for(const Values& values, const std::string& name) {
  const auto prefix = first_value_of("");
  return values.at(!values.contains(name) && name.starts_with(prefix) ? name.substr(prefix.size()) : name);
}

std::string fill_text(std::string_view text, const Values& values, std::string_view key) {
  return jobfile::replace_placeholders(
      text, [&](const jobfile::Placeholder& place) { return value_for(values, value_name(text, place, key)); });
}

std::string fill_path(std::string_view path, const Values& values) {
  return jobfile::replace_placeholders(
      path, [&](const jobfile::Placeholder& place) { return value_for(values, first_value_of(place.name)); });
}

std::string quoted_for(const std::string& value, Quoting quoting) {
  if (is_plain_in_shell(value) && (!value.empty() || quoting != Quoting::none)) return value;
  switch (quoting) {
    case Quoting::none: return shell_quoted(value);
    case Quoting::single: return strf("'{}'", shell_quoted(value));
    case Quoting::ansi: return strf("'{}$'", shell_quoted(value));
    case Quoting::expanding: return strf("\"{}\"", shell_quoted(value));
    case Quoting::verbatim: break;
  }
  return value;
}

bool is_plain_in_shell(std::string_view value) {
  return std::ranges::all_of(value, [](char c) {
    return is_in_name(c) || contains(".+-/:,=@%", {&c, 1}) || static_cast<unsigned char>(c) >= 0x80;
  });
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
  const ScriptWords words(script);
  return jobfile::replace_shell_placeholders(script, [&](const jobfile::Placeholder& place) {
    const auto name = words.value_name(place);
    return reference_to(variable_for(name), value_for(values, name), place.quoting);
  });
}

Filled fill_command(const Spec& spec, const std::vector<WordEdit>& edits, const Values& values) {
  const auto& command = spec.command;
  Filled filled{.command = {.shell = command.shell}};
  std::map<std::size_t, const WordEdit*> whole_words;
  for (const auto& edit : edits) {
    if (!edit.word.at) whole_words[edit.word.argument] = &edit;
  }
  const auto script = script_among(command);
  const auto wrapped_script = jobfile::first_script_among(command.words);
  auto& words = filled.command.words;
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const auto found = whole_words.find(i);
    const auto edit = found == whole_words.end() ? WordEdit{} : *found->second;
    if (i == script) {
      const auto edited = edit_script(command.words[i], edits, filled.variables);
      words.push_back(fill_script(with_first_values_in_names(edited, spec.env, values), values));
      for (const auto& [name, value] : values) {
        if (name.starts_with(first_value_of("")) && contains(words.back(), variable_for(name)))
          filled.variables[variable_for(name)] = value;
      }
    } else if (i == wrapped_script && !script) {
      words.push_back(fill_wrapped_script(command.words[i], values));
    } else if (!edit.dropped) {
      words.push_back(edit.text ? *edit.text : fill_text(command.words[i], values, i > 0 ? command.words[i - 1] : ""));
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
  jobfile::scan_shell(text, [&](const jobfile::ShellPiece& piece) {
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

}  // namespace trainctl::settings
