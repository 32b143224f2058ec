#include "diagnosis/matcher.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <optional>
#include <set>

#include <re2/re2.h>

#include "diagnosis/needles.hpp"
#include "diagnosis/rule_book.hpp"
#include "model/text.hpp"

namespace trainctl::diagnosis {
namespace {

using Role = output::Line::Role;

/// Tells which patterns a text could match, by their needles.
class NeedleIndex {
 public:
  void add(const config::Pattern& pattern, std::size_t number) {
    if (pattern.needles.empty()) unfiltered_.insert(number);
    for (const auto& needle : pattern.needles) {
      may_start_.set(bucket_of(needle));
      needles_.emplace(bucket_of(needle), std::pair(std::string_view(needle), number));
    }
  }

  void find(const std::string& text, std::set<std::size_t>& numbers) const {
    numbers.insert(unfiltered_.begin(), unfiltered_.end());
    const auto lowered = lower(text);
    for (std::string_view rest = lowered; rest.size() >= shortest_needle; rest.remove_prefix(1)) {
      const auto bucket = bucket_of(rest);
      if (!may_start_[bucket]) continue;
      for (auto [entry, end] = needles_.equal_range(bucket); entry != end; ++entry) {
        if (rest.starts_with(entry->second.first)) numbers.insert(entry->second.second);
      }
    }
  }

 private:
  static constexpr unsigned bucket_bits = 17;

  static std::uint32_t bucket_of(std::string_view text) {
    static_assert(shortest_needle == sizeof(std::uint32_t));
    std::uint32_t word = 0;
    std::memcpy(&word, text.data(), std::min(text.size(), sizeof word));
    return (word * 2654435761U) >> (32 - bucket_bits);
  }

  std::bitset<1U << bucket_bits> may_start_;
  std::multimap<std::uint32_t, std::pair<std::string_view, std::size_t>> needles_;
  std::set<std::size_t> unfiltered_;
};

struct IndexedRules {
  explicit IndexedRules(const std::vector<config::Rule>& rules) {
    for (const auto& rule : rules) {
      for (const auto& pattern : rule.match) {
        index.add(pattern, patterns.size());
        patterns.emplace_back(&rule, &pattern);
      }
    }
  }

  std::vector<std::pair<const config::Rule*, const config::Pattern*>> patterns;
  NeedleIndex index;
};

/// One search of one log. Each pattern is compiled when it is first needed.
class Search {
 public:
  Search(const IndexedRules& rules, const std::vector<output::Line>& lines) : lines_(&lines), rules_(&rules) {}

  std::optional<Match> first_match(std::size_t number) {
    const auto& line = (*lines_)[number];
    if (line.role == Role::source) return std::nullopt;
    std::vector<const std::string*> texts{&line.text};
    for (const auto& reading : line.readings) texts.push_back(&reading);
    std::set<std::size_t> candidates;
    for (const auto* text : texts) rules_->index.find(*text, candidates);

    for (const auto candidate : candidates) {
      const auto [rule, pattern] = rules_->patterns[candidate];
      if (!rule->anywhere && (line.role == Role::remark || line.role == Role::stack)) continue;
      if (rule->routine && !looks_like_error(number)) continue;
      const auto* text = first_matching(texts, pattern->regex);
      const auto holds = [&](const std::string& regex) { return first_matching(texts, regex) != nullptr; };
      if (text == nullptr || !std::ranges::all_of(rule->also, holds) || (!rule->unless.empty() && holds(rule->unless)))
        continue;
      if (rule->context.empty() || log_matches(rule->context)) return Match{number, rule, pattern, text};
    }
    return std::nullopt;
  }

 private:
  /// A job's very last words count too, unless they announce that it goes on without a GPU.
  [[nodiscard]] bool looks_like_error(std::size_t number) const {
    const auto& line = (*lines_)[number];
    if (line.role == Role::exception) return true;
    return !contains(lower(line.text), "cpu") && (line.alarming || number + 1 == lines_->size());
  }

  // Logs are bytes, so `.` must match any.
  const RE2& compiled(const std::string& regex) {
    return compiled_.try_emplace(regex, regex, RE2::Latin1).first->second;
  }

  const std::string* first_matching(const std::vector<const std::string*>& texts, const std::string& regex) {
    const auto found =
        std::ranges::find_if(texts, [&](const auto* text) { return RE2::PartialMatch(*text, compiled(regex)); });
    return found == texts.end() ? nullptr : *found;
  }

  bool log_matches(const std::string& regex) {
    if (log_.empty()) log_ = text_of(*lines_, '\n');
    const auto [known, fresh] = contexts_.try_emplace(regex);
    if (fresh) known->second = RE2::PartialMatch(log_, compiled(regex));
    return known->second;
  }

  const std::vector<output::Line>* lines_;
  const IndexedRules* rules_;
  std::map<std::string, RE2> compiled_;
  std::map<std::string, bool> contexts_;
  std::string log_;
};

void capture_groups(const std::string& regex, std::string_view text, Captures& captures) {
  if (!contains(regex, "(?P<")) return;
  const RE2 compiled(regex, RE2::Latin1);
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(compiled.NumberOfCapturingGroups()) + 1);
  const re2::StringPiece piece(text.data(), text.size());
  if (!compiled.Match(piece, 0, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(groups.size()))) return;
  for (const auto& [name, index] : compiled.NamedCapturingGroups()) {
    const auto group = groups[static_cast<std::size_t>(index)];
    if (!group.empty()) captures.try_emplace(name, group.data(), group.size());
  }
}

}  // namespace

std::vector<Match> find_matches(const std::vector<config::Rule>& rules, const std::vector<output::Line>& lines) {
  std::vector<Match> matches;
  if (rules.empty()) return matches;
  // Indexing the built-in rules would cost more than the rest of a short job's examination.
  static const IndexedRules built_in(built_in_rules().rules);
  std::optional<IndexedRules> own;
  Search search(&rules == &built_in_rules().rules ? built_in : own.emplace(rules), lines);
  for (std::size_t number = 0; number < lines.size(); ++number) {
    if (const auto match = search.first_match(number)) matches.push_back(*match);
  }
  return matches;
}

void capture(const std::vector<config::Pattern>& patterns, std::string_view text, Captures& captures) {
  const auto lowered = patterns.empty() ? "" : lower(text);
  for (const auto& [regex, needles] : patterns) {
    if (needles.empty() ||
        std::ranges::any_of(needles, [&](const auto& needle) { return contains(lowered, needle); })) {
      capture_groups(regex, text, captures);
    }
  }
}

std::string text_of(const std::vector<output::Line>& lines, char separator, std::size_t first, std::size_t count) {
  std::string text;
  for (auto index = first; index < lines.size() && index - first < count; ++index) {
    text.append(lines[index].text) += separator;
  }
  return text;
}

}  // namespace trainctl::diagnosis
