#include "settings/value_flow.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "settings/calls.hpp"

namespace trainctl::settings {

ValueFlow::ValueFlow(std::string_view script, const std::vector<jobfile::ShellCommand>& commands,
                     const jobfile::Names& names, Holders holders)
    : holders_(std::move(holders)) {
  for (const auto& place : jobfile::find_shell_placeholders(script, names)) placeholders_[place.offset] = place.name;
  jobfile::scan_shell(script, [&](const jobfile::ShellPiece& piece) {
    const bool expands = piece.quoting == jobfile::Quoting::none || piece.quoting == jobfile::Quoting::expanding;
    if (!expands || (piece.text != "$" && !piece.text.starts_with("${"))) return;
    const auto rest = script.substr(piece.offset + (piece.text == "$" ? 1 : 2));
    const bool is_argument = !rest.empty() && contains("123456789@*", rest.substr(0, 1));
    expansions_[piece.offset] = is_argument ? arguments : leading_name(rest);
  });
  for (const auto& command : commands) {
    if (command.words.empty()) continue;
    const auto first = script.substr(command.words[0].offset);
    const auto name = leading_name(first.substr(first.starts_with("function ") ? 9 : 0));
    const auto rest = first.substr(name.size());
    if (first.starts_with("function ") || rest.starts_with("()") || rest.starts_with(" ()")) functions_.insert(name);
  }
  // One round follows any chain of variables that is written in order; only loops and functions need more.
  constexpr int most_rounds = 8;
  bool has_grown = true;
  for (int round = 0; has_grown && round < most_rounds; ++round) {
    has_grown = false;
    for (const auto& command : commands) has_grown = follow(script, command) || has_grown;
  }
}

std::set<std::string> ValueFlow::names_in(jobfile::Span span) const {
  const auto end = span.offset + span.length;
  std::set<std::string> names;
  std::for_each(placeholders_.lower_bound(span.offset), placeholders_.lower_bound(end),
                [&](const auto& placeholder) { names.insert(placeholder.second); });
  std::for_each(expansions_.lower_bound(span.offset), expansions_.lower_bound(end), [&](const auto& expansion) {
    if (const auto held = holders_.find(expansion.second); held != holders_.end())
      names.insert(held->second.begin(), held->second.end());
  });
  return names;
}

bool ValueFlow::follow(std::string_view script, const jobfile::ShellCommand& command) {
  bool has_grown = false;
  const auto give = [&](const std::string& variable, jobfile::Span from, jobfile::Span to) {
    for (const auto& name : names_in({from.offset, to.offset + to.length - from.offset}))
      has_grown = holders_[variable].insert(name).second || has_grown;
  };
  const auto text_of = [&](jobfile::Span word) { return script.substr(word.offset, word.length); };
  const auto& words = command.words;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto text = text_of(words[at]);
    const auto name = leading_name(text);
    const auto rest = script.substr(words[at].offset + name.size());
    if (rest.starts_with("=(") || rest.starts_with("+=(")) {
      give(name, words[at], {words[at].offset + name.size(), std::min(rest.find(')'), rest.size())});
    } else if (rest.starts_with('=') || rest.starts_with("+=")) {
      give(name, words[at], words[at]);
    } else if (at > 1 || at + 1 == words.size()) {
      continue;
    } else if (text == "for") {
      give(leading_name(text_of(words[at + 1])), words[at], words.back());
    } else if (text == "read") {
      for (const auto& word : words) give(leading_name(text_of(word)), {}, {0, script.size()});
    } else if (text == "set" || functions_.contains(name)) {
      give(arguments, words[at], words.back());
    }
  }
  return has_grown;
}

}  // namespace trainctl::settings
