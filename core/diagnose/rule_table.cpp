#include "diagnose/rule_table.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "jobfile/tables.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::diagnose {
namespace {

Pattern read_pattern(const jobfile::Field& field) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  const RE2 compiled(field.text(), options);
  if (!compiled.ok())
    throw jobfile::Invalid(field.line(), strf("the pattern `{}` is not valid: {}", field.text(), compiled.error()));
  return field.text();
}

auto patterns_into(std::vector<Pattern>& target) {
  return [&target](const jobfile::Field& field) {
    for (const auto& element : field.elements()) target.push_back(read_pattern(element));
  };
}

auto remedies_into(std::vector<Remedy>& target) {
  return [&target](const jobfile::Field& field) {
    for (const auto& element : field.elements()) target.push_back(element.choice<Remedy>());
  };
}

Cause read_cause(const jobfile::Field& field) {
  const auto cause = field.choice<Cause>();
  if (cause >= Cause::none) field.fail("must be a cause of failure; the exit status alone tells success");
  return cause;
}

Rule read_rule(const std::string& source, const jobfile::Field& field) {
  Rule rule{.origin = jobfile::place(source, field.line())};
  std::optional<Cause> cause;
  field.read({{"id", jobfile::text_into(rule.id)},
              {"cause", [&](const jobfile::Field& value) { cause = read_cause(value); }},
              {"weight", [&](const jobfile::Field& value) { rule.weight = value.choice<Weight>(); }},
              {"match", patterns_into(rule.match)},
              {"also", patterns_into(rule.also)},
              {"unless", [&](const jobfile::Field& value) { rule.unless = read_pattern(value); }},
              {"context", [&](const jobfile::Field& value) { rule.context = read_pattern(value); }},
              {"anywhere", jobfile::flag_into(rule.anywhere)},
              {"survivable", jobfile::flag_into(rule.survivable)},
              {"routine", jobfile::flag_into(rule.routine)},
              {"sigkill", jobfile::flag_into(rule.sigkill)},
              {"useless", remedies_into(rule.useless)},
              {"blames", remedies_into(rule.blames)},
              {"label", jobfile::text_into(rule.label)},
              {"summary", jobfile::text_into(rule.summary)},
              {"hint", jobfile::text_into(rule.hint)},
              {"matches", jobfile::texts_into(rule.matches)},
              {"misses", jobfile::texts_into(rule.misses)}});
  if (!cause || rule.match.empty()) field.fail("needs a `cause` and a `match`");
  rule.cause = *cause;
  if (rule.id.empty()) rule.id = rule.origin;
  if (rule.summary.empty()) rule.summary = strf("The output matched the rule {}.", rule.id);
  return rule;
}

void read_rules(const std::string& source, const jobfile::Node& document, RuleTable& table) {
  const auto add_rules = [&](const jobfile::Field& list) {
    if (list.is_unset()) return;
    for (const auto& field : list.elements()) {
      jobfile::noting_problems(source, table.problems, [&] { table.rules.push_back(read_rule(source, field)); });
    }
  };
  jobfile::noting_problems(source, table.problems, [&] {
    if (document.kind == jobfile::Node::Kind::list) {
      add_rules(jobfile::Field(document, "rules"));
    } else {
      jobfile::Field(document).read(
          {{"rules", add_rules}, {"numbers", patterns_into(table.numbers)}, {"traces", patterns_into(table.traces)}});
    }
  });
}

}  // namespace

RuleTable load_rules(const std::string& folder) {
  RuleTable table;
  jobfile::read_folder(folder, table.problems, [&](const std::string& path, const jobfile::Node& document) {
    read_rules(path, document, table);
  });
  return table;
}

const RuleTable& built_in_rules() {
  static const auto table = [] {
    RuleTable built_in;
    for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
#include "rules.inc"
         }) {
      read_rules("config/rules/" + name, jobfile::parse_yaml(text), built_in);
    }
    return built_in;
  }();
  return table;
}

}  // namespace trainctl::diagnose
