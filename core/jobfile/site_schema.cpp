#include "jobfile/site_schema.hpp"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobfile/job_schema.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::array slurm_options{"partition", "account", "time", "qos", "constraint"};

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

/// Slurm's own spellings stay as they are, so a bare number is minutes.
std::string read_slurm_time(const Field& field) {
  auto text = lower(plain_number(field.text()));
  if (text.find_first_not_of("0123456789.") == std::string::npos && contains(text, ".")) text += 'm';
  if (text == "unlimited" || text == "infinite" || text.find_first_not_of("0123456789:-") == std::string::npos)
    return text;
  const Node time{.kind = Node::Kind::scalar, .text = text, .line = field.line()};
  return std::to_string(std::chrono::ceil<std::chrono::minutes>(Field(time, "slurm.time").period()).count());
}

/// With these, an attempt would run more than once, or where trainctl cannot follow it.
void check_sbatch_word(const Field& field, const std::string& word) {
  const auto option = word.starts_with("--") ? word.substr(0, word.find('=')) : word.substr(0, 2);
  if (contains(" --requeue --array -a --wrap --wait -W --test-only --clusters -M ", strf(" {} ", option)) ||
      word == ":")
    field.fail(strf("cannot have {}, since trainctl submits and follows each attempt as one Slurm job", option));
  if (contains(" --output -o --error -e --input -i --chdir -D --export ", strf(" {} ", option)))
    field.fail(strf("cannot have {}: trainctl keeps the job's log, and `workdir` and `env` set the rest", option));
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

void read_slurm(const Field& field, SlurmOptions& slurm) {
  if (field.is_unset()) slurm = {};
  std::vector<Field::Key> keys;
  keys.reserve(slurm_options.size() + 2);
  for (const std::string_view name : slurm_options) {
    keys.push_back({name, [&slurm, name](const Field& value) {
                      slurm.options.erase(std::string(name));
                      if (value.is_unset()) return;
                      slurm.options.emplace(name, name == "time" ? read_slurm_time(value) : value.tidied());
                    }});
  }
  keys.push_back({"setup", [&](const Field& value) { slurm.setup = read_texts(value); }});
  keys.push_back({"args", [&](const Field& value) {
                    slurm.args = read_arguments(value);
                    if (!slurm.args.empty() && !slurm.args[0].starts_with('-'))
                      value.fail("must begin with an option of sbatch, such as --exclusive");
                    for (const auto& word : slurm.args) check_sbatch_word(value, word);
                  }});
  field.read(keys);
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

Json slurm_document(const SlurmOptions& slurm) {
  if (slurm == SlurmOptions{}) return nullptr;
  Json document{{"setup", slurm.setup}, {"args", slurm.args}};
  for (const char* name : slurm_options) document[name] = value_in(slurm.options, name);
  return document;
}

}  // namespace trainctl::jobfile
