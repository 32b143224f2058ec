#include "workspace/hook_reach.hpp"

#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/process.hpp"

namespace trainctl::workspace {
namespace {

/// `python -I`, `-E` or `-S`, or `env -i`, among the words before the program's own.
bool drops_the_hook(const knobs::Program& program) {
  for (const auto& word : program.call.words) {
    const auto& text = word.text;
    if (base_name(text) == program.name) break;
    const bool is_short_option = text.starts_with('-') && !text.starts_with("--") && text.size() <= 4;
    if (text == "-i" || text == "--ignore-environment" || text == "PYTHONPATH" ||
        (is_short_option && text.find_first_of("IES") != std::string::npos))
      return true;
  }
  return false;
}

/// For an installed command, such as `yolo`, or a shell script.
bool starts_hooked_python(const std::string& script) {
  const auto first_line = script.substr(0, script.find('\n'));
  if (first_line.starts_with("#!") && contains(first_line, "python")) return !contains(first_line, " -");
  const bool replaces_path = contains(script, "PYTHONPATH=") && !mentions_any(script, {"$pythonpath", "${pythonpath"});
  const bool may_read_it_itself = knobs::has_word(script, {"yq", "jq", "grep", "sed", "awk", "cat"});
  return !contains(script, std::string_view("\0", 1)) && !replaces_path && !may_read_it_itself &&
         mentions_any(script, {"python", "torchrun", "accelerate", "deepspeed"});
}

}  // namespace

bool is_likely_hooked(const Spec& spec, const knobs::Survey& survey, const knobs::Program& program) {
  if (spec.hook == Hook::off || drops_the_hook(program)) return false;
  if (program.is_python) return true;
  const auto& [words, folder] = std::tie(program.call.words, program.call.folder);
  auto named = std::ranges::find_if(words, [](const auto& word) { return word.text.ends_with(".sh"); });
  if (named == words.end())
    named = std::ranges::find_if(words, [&](const auto& word) { return base_name(word.text) == program.name; });
  if (named == words.end()) return false;
  const auto installed = platform::find_program(named->text, value_in(survey.surroundings.environment, "PATH"), folder);
  const auto file = survey.surroundings.read(path_from(folder, installed.value_or(named->text)));
  return file && starts_hooked_python(file->text);
}

std::string place_for_copy(const Spec& spec, const knobs::Survey& survey, const Occasion& occasion,
                           const knobs::Program& program, const knobs::Document& document) {
  const auto& path = document.file.path;
  const std::vector<Attempt> none;
  const auto& attempts = occasion.record == nullptr ? none : occasion.record->attempts;
  const auto was_seen = [&](std::vector<std::string> ConfigUse::* how) {
    return std::ranges::any_of(
        attempts, [&](const Attempt& attempt) { return std::ranges::count(attempt.configs.*how, path) > 0; });
  };
  // pycaffe reads its files in C++, whoever else has opened them.
  if (document.format != knobs::Format::prototxt &&
      (was_seen(&ConfigUse::opened) || (!was_seen(&ConfigUse::unopened) && is_likely_hooked(spec, survey, program))))
    return "";

  // One name for all the job's attempts, whose part before the first dot is the original's, since programs name their
  // outputs after it.
  auto folder = platform::parent_of(path);
  const bool is_beside = ::access(folder.c_str(), W_OK) == 0;
  const auto mark = attempts.empty() ? "" : attempts[0].token.substr(0, 8);
  const auto name =
      strf("{}.trainctl-{}{}{}", stem(path), mark, is_beside ? "" : strf("-{}", &document - program.documents.data()),
           path.substr(path.rfind('.')));
  return is_beside ? path.substr(0, path.rfind('/') + 1) + name : path_from(spec.workdir, name);
}

}  // namespace trainctl::workspace
