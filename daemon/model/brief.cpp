#include "model/brief.hpp"

#include <nlohmann/json.hpp>

#include "model/text.hpp"

namespace trainctl {

Brief brief_of(const Job& job) {
  std::vector<std::string> values;
  values.reserve(job.sweep.size());
  for (const auto& [key, value] : job.sweep) values.push_back(strf("{}={}", key, shorten(value, 40)));
  return {.id = job.id,
          .name = job.name,
          .values = join(values, " "),
          .sweep = job.sweep_size > 0 ? sweep_of(job).first : 0,
          .state = job.state,
          .attempts = std::ssize(job.attempts),
          .time_used = time_used(job.attempts),
          .warnings = std::ssize(job.warnings),
          .reason = job.reason};
}

Json brief_to_json(const Brief& brief) {
  return Json::array({brief.id, brief.name, brief.values, brief.sweep, name_of(brief.state), brief.attempts,
                      brief.time_used.count(), brief.warnings, brief.reason});
}

Brief brief_from_json(const Json& json) {
  return {.id = json.at(0),
          .name = json.at(1),
          .values = json.at(2),
          .sweep = json.at(3),
          .state = named<State>(json.at(4).get_ref<const std::string&>()).value_or(State::held),
          .attempts = json.at(5),
          .time_used = Millis(json.at(6).get<std::int64_t>()),
          .warnings = json.at(7),
          .reason = json.at(8)};
}

}  // namespace trainctl
