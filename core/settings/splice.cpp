#include "settings/splice.hpp"

#include <algorithm>

#include <re2/re2.h>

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
  TextChanges changes;
  for (const auto& edit : edits) {
    if (!edit.word.at) continue;
    const auto [offset, length] = *edit.word.at;
    auto& text = changes[{offset, length}];
    if (!edit.dropped) text = edit.text ? as_script_word(*edit.text, variables) : script.substr(offset, length);
    for (const auto& word : edit.after) text.append(" ").append(as_script_word(word, variables));
  }
  return with_changes(script, changes);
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
      for (const auto& word : jobfile::words_of(script, command.words)) {
        const auto parts = split(word, '=');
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
  TextChanges changes;
  jobfile::scan_shell(script, [&](const jobfile::ShellPiece& piece) {
    const bool expands = piece.quoting == Quoting::none || piece.quoting == Quoting::expanding;
    if (!expands || piece.in_arithmetic || (piece.text != "$" && !piece.text.starts_with("${"))) return;
    const auto name = piece.text == "$" ? leading_name(script.substr(piece.offset + 1))
                                        : std::string(piece.text.substr(2, piece.text.size() - 3));
    const auto length = name.size() + (piece.text == "$" ? 1 : 3);
    if (firsts.contains(name) && words.is_in_path_or_name({piece.offset, length}))
      changes[{piece.offset, length}] = strf("${{{}}}", firsts.at(name));
  });
  return with_changes(script, changes);
}

/// For the script of a shell that another program starts, which may not pass the environment on.
std::string fill_wrapped_script(std::string_view script, const Values& values) {
  const ScriptWords words(script);
  return jobfile::replace_shell_placeholders(script, [&](const jobfile::Placeholder& place) {
    return quoted_for(value_for(values, words.value_name(place)), place.quoting);
  });
}

/// A word that brings its own quotes, with the quotes of its place closed before it and opened again after it.
std::string outside_quotes(const std::string& word, Quoting quoting) {
  if (quoting == Quoting::none) return word;
  if (quoting == Quoting::expanding) return strf("\"{}\"", word);
  return strf("'{}{}'", word, quoting == Quoting::ansi ? "$" : "");
}

}  // namespace

std::string with_changes(std::string_view text, const TextChanges& changes) {
  std::string result;
  std::size_t done = 0;
  for (const auto& [at, replacement] : changes) {
    result.append(text.substr(done, std::max(at.first, done) - done)).append(replacement);
    done = std::max(done, at.first + at.second);
  }
  return result.append(text.substr(done));
}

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
  return quoting == Quoting::verbatim ? value : outside_quotes(shell_quoted(value), quoting);
}

bool is_plain_in_shell(std::string_view value) {
  return std::ranges::all_of(value, [](char c) {
    return is_in_name(c) || contains(".+-/:,=@%", {&c, 1}) || static_cast<unsigned char>(c) >= 0x80;
  });
}

std::string reference_to(const std::string& variable, const std::string& value, Quoting quoting) {
  if (quoting == Quoting::expanding) return strf("${{{}}}", variable);
  if (quoting != Quoting::verbatim) return outside_quotes(strf("\"${{{}}}\"", variable), quoting);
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
  auto& text = words[*script];
  TextChanges changes;
  jobfile::scan_shell(text, [&](const jobfile::ShellPiece& piece) {
    const bool starts_word = piece.offset == 0 || contains(" \t\n;(&|", text.substr(piece.offset - 1, 1));
    if (piece.quoting == Quoting::none && starts_word && text.compare(piece.offset, assignment.size(), assignment) == 0)
      changes[{piece.offset + assignment.size(), 0}] = as_script_word(folder, filled.variables) + ":";
  });
  text = with_changes(text, changes);
}

Command without_value_for(const std::string& variable, Command command) {
  // Anything that is not a plain value by itself, such as $(pick-gpu), stays.
  const RE2 assignment(
      strf(R"(((?:^|[ \t\n;(&|]){0}=)(?:{1}+|"{1}*"|'{1}*')([ \t\n;)&]|$))", RE2::QuoteMeta(variable), R"([\w,/${}-])"),
      RE2::Latin1);
  // Twice, since one blank may both end an assignment and begin the next.
  for (auto& word : command.words) {
    if (RE2::GlobalReplace(&word, assignment, R"(\1\2)") > 0) RE2::GlobalReplace(&word, assignment, R"(\1\2)");
  }
  return command;
}

}  // namespace trainctl::settings
