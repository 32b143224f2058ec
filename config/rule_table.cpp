#include "config/rule_table.hpp"

#include "config/tables.hpp"
#include "model/text.hpp"

namespace trainctl::config {
namespace {

auto patterns_into(std::vector<Pattern>& target) {
  return [&target](const Field& field) {
    for (const auto& element : field.elements()) target.push_back({element.text()});
  };
}

auto remedies_into(std::vector<Remedy>& target) {
  return [&target](const Field& field) {
    for (const auto& element : field.elements()) target.push_back(element.choice<Remedy>());
  };
}

Cause read_cause(const Field& field) {
  const auto cause = field.choice<Cause>();
  if (cause >= Cause::none) field.fail("must be a cause of failure; the exit status alone tells success");
  return cause;
}

Rule read_rule(const std::string& source, const Field& field) {
  Rule rule{.origin = place(source, field.line())};
  std::optional<Cause> cause;
  field.read({{"id", text_into(rule.id)},
              {"cause", [&](const Field& value) { cause = read_cause(value); }},
              {"weight", [&](const Field& value) { rule.weight = value.choice<Weight>(); }},
              {"match", patterns_into(rule.match)},
              {"also", texts_into(rule.also)},
              {"unless", text_into(rule.unless)},
              {"context", text_into(rule.context)},
              {"anywhere", flag_into(rule.anywhere)},
              {"survivable", flag_into(rule.survivable)},
              {"routine", flag_into(rule.routine)},
              {"sigkill", flag_into(rule.sigkill)},
              {"useless", remedies_into(rule.useless)},
              {"blames", remedies_into(rule.blames)},
              {"label", text_into(rule.label)},
              {"summary", text_into(rule.summary)},
              {"hint", text_into(rule.hint)},
              {"matches", texts_into(rule.matches)},
              {"misses", texts_into(rule.misses)}});
  if (!cause || rule.match.empty()) field.fail("needs a `cause` and a `match`");
  rule.cause = *cause;
  if (rule.id.empty()) rule.id = rule.origin;
  if (rule.summary.empty()) rule.summary = strf("The output matched the rule {}.", rule.id);
  return rule;
}

void read_rules(const std::string& source, const Node& document, RuleTable& table) {
  const auto add_rules = [&](const Field& list) {
    if (list.is_unset()) return;
    for (const auto& field : list.elements()) {
      noting_problems(source, table.problems, [&] { table.rules.push_back(read_rule(source, field)); });
    }
  };
  noting_problems(source, table.problems, [&] {
    if (document.kind == Node::Kind::list) {
      add_rules(Field(document, "rules"));
    } else {
      Field(document).read(
          {{"rules", add_rules}, {"numbers", patterns_into(table.numbers)}, {"traces", patterns_into(table.traces)}});
    }
  });
}

}  // namespace

RuleTable load_rules(const std::string& folder) {
  RuleTable table;
  read_folder(folder, table.problems,
              [&](const std::string& path, const Node& document) { read_rules(path, document, table); });
  return table;
}

}  // namespace trainctl::config
