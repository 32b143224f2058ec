#include "launch/hook_reach.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

namespace trainctl::launch {
namespace {

/// `python -I`, `-E` or `-S`, or `env -i`, among the words before the program's own.
bool drops_the_hook(const settings::Program& program) {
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

bool replaces_search_path(const std::string& script) {
  return contains(script, "PYTHONPATH=") && !mentions_any(script, {"$pythonpath", "${pythonpath"});
}

/// `script` is the text of an installed command, such as `yolo`, or of a shell script.
bool starts_hooked_python(const std::string& script) {
  const auto first_line = script.substr(0, script.find('\n'));
  if (first_line.starts_with("#!") && contains(first_line, "python")) return !contains(first_line, " -");
  const bool may_read_it_itself = settings::has_word(script, {"yq", "jq", "grep", "sed", "awk", "cat"});
  return !contains(script, std::string_view("\0", 1)) && !replaces_search_path(script) && !may_read_it_itself &&
         mentions_any(script, {"python", "torchrun", "accelerate", "deepspeed"});
}

/// The text of a program that is not Python, or "".
std::string text_of(const settings::Survey& survey, const settings::Program& program) {
  const auto& [words, folder] = std::tie(program.call.words, program.call.folder);
  auto named = std::ranges::find_if(words, [](const auto& word) { return word.text.ends_with(".sh"); });
  if (named == words.end())
    named = std::ranges::find_if(words, [&](const auto& word) { return base_name(word.text) == program.name; });
  if (program.is_python || named == words.end()) return "";
  const auto installed = os::find_program(named->text, value_in(survey.inputs.environment, "PATH"), folder);
  return survey.inputs.read(path_from(folder, installed.value_or(named->text))).value_or(settings::File{}).text;
}

/// Whether a line of `source` applies one of these tools or functions to what looks like a config file's path.
bool does_to_config(const std::string& source, const std::vector<std::string>& tools) {
  return std::ranges::any_of(split(source, '\n'), [&](const std::string& line) {
    return !trim(line).starts_with('#') && settings::has_word(line, tools) &&
           mentions_any(line, {"$1", "${1", "$2", "${2", "argv", "conf", "cfg"}) &&
           !mentions_any(line, {"$0", "bash_source", "__file__"});
  });
}

/// Whether `source` uses its config file's name, as `basename $1` or `Path(args.config).stem` do, and not its folder.
bool needs_only_its_name(const std::string& source) {
  return (does_to_config(source, {"basename", "splitext", "stem"}) || contains(source, "##*/}")) &&
         !does_to_config(source, {"dirname", "parent", "parents"}) && !contains(source, "%/*}");
}

}  // namespace

bool is_likely_hooked(const Spec& spec, const settings::Survey& survey, const settings::Program& program) {
  const bool may_start_others_without =
      contains(program.source, "PYTHONPATH") && contains(program.source, "subprocess");
  return spec.hook != Hook::off && !drops_the_hook(program) && !may_start_others_without &&
         (program.is_python || starts_hooked_python(text_of(survey, program)));
}

std::string place_for_copy(const Spec& spec, const settings::Survey& survey, const workspace::AttemptPlan& plan,
                           const settings::Program& program, const settings::Document& document) {
  const auto& path = document.file.path;
  const std::vector<Attempt> none;
  const auto& attempts = plan.record == nullptr ? none : plan.record->attempts;
  const auto was_seen = [&](std::vector<std::string> ConfigUse::* how) {
    return std::ranges::any_of(
        attempts, [&](const Attempt& attempt) { return std::ranges::count(attempt.configs.*how, path) > 0; });
  };
  // That some Python opened the file says nothing where a shell script reads it too, or starts a second Python
  // without the hook. pycaffe reads its files in C++.
  const auto script = text_of(survey, program);
  const bool has_other_reader = document.format == settings::Format::prototxt || replaces_search_path(script) ||
                                does_to_config(script, {"yq", "jq", "grep", "sed", "awk", "cat", "cp", "envsubst"});
  if (!has_other_reader &&
      (was_seen(&ConfigUse::opened) || (!was_seen(&ConfigUse::unopened) && is_likely_hooked(spec, survey, program))))
    return "";

  // One path for all the job's attempts. The copy keeps the original's folder, or else its name, since programs find
  // other files by the folder and name their outputs after the name.
  auto folder = os::parent_of(path);
  const bool is_beside = ::access(folder.c_str(), W_OK) == 0;
  const auto mark = attempts.empty() ? "" : attempts[0].token.substr(0, 8);
  if (program.documents.size() == 1 && needs_only_its_name(script + "\n" + program.source))
    return strf("{}/.trainctl-{}/{}", is_beside ? folder : spec.workdir, mark, base_name(path));
  const auto name =
      strf("{}.trainctl-{}{}{}", stem(path), mark, is_beside ? "" : strf("-{}", &document - program.documents.data()),
           path.substr(path.rfind('.')));
  return is_beside ? path.substr(0, path.rfind('/') + 1) + name : path_from(spec.workdir, name);
}

}  // namespace trainctl::launch
