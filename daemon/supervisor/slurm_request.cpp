#include "supervisor/slurm_request.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "jobfile/shell_commands.hpp"

namespace trainctl::supervisor {
namespace {

bool spreads_itself(const settings::Survey& survey) {
  constexpr std::array launchers{"srun", "mpirun", "mpiexec", "horovodrun"};
  const auto has_launcher = [&](const settings::Call& call) {
    return std::ranges::any_of(
        call.words, [&](const auto& word) { return std::ranges::count(launchers, base_name(word.text)) > 0; });
  };
  return std::ranges::any_of(survey.programs, [&](const settings::Program& program) {
    const auto& words = program.call.words;
    const auto script = std::ranges::find_if(words, [](const auto& word) { return word.text.ends_with(".sh"); });
    const auto file =
        script == words.end() ? std::nullopt : survey.inputs.read(path_from(program.call.folder, script->text));
    const auto text = file ? file->text : "";
    // In a script, also where it begins a quoted word, as in `LAUNCH="srun --label"`.
    const auto starts_launcher = [&](const jobfile::Span& word) {
      const auto plain = jobfile::without_quotes(text.substr(word.offset, word.length));
      const auto first = plain.substr(0, plain.find(' '));
      return std::ranges::count(launchers, base_name(first.substr(first.find('=') + 1))) > 0;
    };
    return has_launcher(program.call) || std::ranges::any_of(jobfile::commands_in(text), [&](const auto& command) {
             return text.compare(command.words.empty() ? 0 : command.words[0].offset, 5, "echo ") != 0 &&
                    std::ranges::any_of(command.words, starts_launcher);
           });
  });
}

}  // namespace

bool asks_for_gpus(const std::vector<std::string>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& word = arguments[i];
    const auto option = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    const auto value = option != word ? word.substr(option.size() + (word.starts_with("--") ? 1 : 0))
                                      : (i + 1 < arguments.size() ? arguments[i + 1] : "");
    const bool counts_gpus = option == "-G" || option == "--gpus" || option.starts_with("--gpus-per-");
    const bool lists_resources = option == "--gres" || option == "--tres-per-task";
    for (const auto& item : split(value, ',')) {
      const bool is_none = item == "0" || item.ends_with(":0") || item.ends_with("=0");
      const bool is_gpu = mentions_any(item.substr(0, item.find_first_of(":=")), {"gpu", "mps", "shard"}) ||
                          item.starts_with("gres:gpu");
      if (!is_none && (counts_gpus || (lists_resources && is_gpu))) return true;
    }
  }
  return false;
}

executors::SlurmRequest slurm_request(const Job& job, const Spec& spec, const settings::Survey& survey) {
  const bool cpu_mode = job.attempts.back().settings.cpu_mode;
  executors::SlurmRequest request{.name = spec.name,
                                  .nodes = spec.nodes,
                                  .gpus = spec.gpus.value_or(spec.gpu_memory ? 1 : 0),
                                  .cpus = spec.cpus,
                                  .memory = spec.memory,
                                  .options = spec.slurm,
                                  .without_gpus = cpu_mode,
                                  .spreads_itself = spec.nodes > 1 && spreads_itself(survey)};
  for (const auto& attempt : job.attempts) {
    if (attempt.slurm && !attempt.slurm->faulty_nodes.empty()) request.excluded.push_back(attempt.slurm->faulty_nodes);
  }
  return request;
}

}  // namespace trainctl::supervisor
