#include "job/spec.hpp"

#include <algorithm>

#include "base/quoting.hpp"
#include "base/text.hpp"

namespace trainctl {

std::string value_in(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

bool is_device_variable(std::string_view name) { return std::ranges::count(device_variables, name) > 0; }

std::string display(const Command& command) {
  if (command.shell) return command.words.at(0);
  std::vector<std::string> words;
  words.reserve(command.words.size());
  for (const auto& word : command.words) words.push_back(shell_word(word));
  return join(words, " ");
}

bool is_script(std::string_view word) {
  const auto dot = word.rfind('.');
  return dot != std::string::npos && !contains(word, "\n") && is_listed(word.substr(dot), " .py .sh .R .jl .lua ");
}

std::vector<std::string> scripts_in(const Command& command) {
  auto words = command.words;
  if (command.shell) {
    for (const char* mark : {"\n", "\t", ";", "|", "&", "(", ")", "\"", "'"})
      words[0] = replace_all(words[0], mark, " ");
    words = split(std::string(words[0]), ' ');
  }
  std::erase_if(words, [](const std::string& word) { return !is_script(word); });
  return words;
}

Environment base_environment(const Spec& spec, const Submitter& submitter) {
  Environment environment = spec.env;
  environment.insert(submitter.environment.begin(), submitter.environment.end());
  return environment;
}

}  // namespace trainctl
