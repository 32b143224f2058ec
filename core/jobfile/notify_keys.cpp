#include "jobfile/notify_keys.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobfile/job_schema.hpp"

namespace trainctl::jobfile {
namespace {

bool is_off(const Field& field) {
  return field.is_unset() || (field.is(Node::Kind::scalar) && parse_boolean(field.raw_text()) == false);
}

std::vector<Event> read_events(const Field& field) {
  std::vector<Event> events;
  for (const auto& element : field.is_unset() ? std::vector<Field>() : field.elements())
    events.push_back(element.choice<Event>());
  return events;
}

std::string read_webhook(const Field& field) {
  if (is_off(field)) return "";
  auto url = field.tidied();
  const bool is_web = lower(url).starts_with("https://") || lower(url).starts_with("http://");
  if (!is_web || std::ranges::any_of(url, [](unsigned char byte) { return byte <= ' '; }))
    field.fail("must be a URL that begins with https:// or http://, and has no blanks");
  return url;
}

}  // namespace

void read_notify(const Field& field, NotifyPolicy& notify) {
  if (is_off(field)) {
    notify = {};
    return;
  }
  field.read({{"when", [&](const Field& value) { notify.when = read_events(value); }},
              {"command",
               [&](const Field& value) {
                 notify.command = value.is_unset() ? std::nullopt : std::optional(read_command(value));
               }},
              {"webhook", [&](const Field& value) { notify.webhook = read_webhook(value); }},
              {"desktop", [&](const Field& value) { notify.desktop = value.boolean(); }}});
}

Json notify_document(const NotifyPolicy& notify) {
  if (notify == NotifyPolicy{}) return nullptr;
  Json when = Json::array();
  for (const Event event : notify.when) when.push_back(name_of(event));
  return {{"when", std::move(when)},
          {"command", notify.command ? command_document(*notify.command) : Json()},
          {"webhook", notify.webhook},
          {"desktop", notify.desktop}};
}

}  // namespace trainctl::jobfile
