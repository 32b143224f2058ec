#include "jobfile/slurm/keys.hpp"

#include <array>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "jobfile/job_schema.hpp"

namespace trainctl::jobfile {
namespace {

constexpr std::array slurm_options{"partition", "account", "time", "qos", "constraint"};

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
  if (is_listed(option, " --requeue --array -a --wrap --wait -W --test-only --clusters -M ") || word == ":")
    field.fail(strf("cannot have {}, since trainctl submits and follows each attempt as one Slurm job", option));
  if (is_listed(option, " --output -o --error -e --input -i --chdir -D --export "))
    field.fail(strf("cannot have {}: trainctl keeps the job's log, and `workdir` and `env` set the rest", option));
}

}  // namespace

void read_slurm(const Field& field, QueueOptions& slurm) {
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

Json slurm_document(const QueueOptions& slurm) {
  if (slurm == QueueOptions{}) return nullptr;
  Json document{{"setup", slurm.setup}, {"args", slurm.args}};
  for (const char* name : slurm_options) document[name] = value_in(slurm.options, name);
  return document;
}

}  // namespace trainctl::jobfile
