#include "jobfile/settings_file.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "jobfile/encoding.hpp"
#include "jobfile/job_schema.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {

namespace {

std::optional<std::vector<std::string>> read_gpus(const Field& field) {
  if (field.is(Node::Kind::null) || (field.is(Node::Kind::scalar) && lower(field.raw_text()) == "all"))
    return std::nullopt;
  std::vector<std::string> gpus;
  if (field.is_unset()) return gpus;
  for (const auto& element : field.elements()) {
    for (const auto& part : split(element.text(), ',')) {
      const auto& name = gpus.emplace_back(trim(part));
      if (parse_integer(name) < 0 && !upper(name).starts_with("GPU-") && !upper(name).starts_with("MIG-")) {
        element.fail(
            strf("must name GPUs by index or UUID, as `trainctl gpus --json` does, not as `{}`", shorten(name, 60)));
      }
    }
  }
  return gpus;
}

}  // namespace

SettingsFile parse_settings(const std::string& path, std::string text) {
  SettingsFile settings;
  auto keys = defaultable_keys(settings.defaults);
  keys.push_back({"max_parallel", [&](const Field& field) { settings.max_parallel = field.integer(1); }});
  keys.push_back({"log_limit", [&](const Field& field) { settings.log_limit = field.size(kib); }});
  keys.push_back({"use_cgroups", [&](const Field& field) { settings.use_cgroups = field.boolean(); }});
  keys.push_back({"silence_limit", [&](const Field& field) { settings.silence_limit = field.period(); }});
  keys.push_back({"gpus", [&](const Field& field) { settings.gpus = read_gpus(field); }});
  try {
    Field(parse_yaml(std::move(text))).read(keys);
  } catch (const Invalid& error) {
    throw Error(Fault::bad_file, strf("{}: {}", place(path, error.line()), error.what()));
  }
  return settings;
}

SettingsFile load_settings(const std::string& path) { return parse_settings(path, read_document(path).value_or("")); }

}  // namespace trainctl::jobfile
