#include "knobs/code_places.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "config/shell_commands.hpp"
#include "knobs/splice.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace trainctl::knobs {
namespace {

using config::Span;
using Words = std::vector<std::string>;

/// A program that reads text as code.
struct Reader {
  std::string name;
  bool is_shell = true;
};

/// The words of one command that are code, and who reads its stdin as code.
struct Code {
  std::optional<Reader> reader;
  std::size_t first_word = 0;
  std::size_t end_word = 0;
  bool reads_stdin = false;
};

bool is_one_of(std::string_view word, std::string_view names) {
  return !contains(word, " ") && contains(names, strf(" {} ", word));
}

/// `python -c CODE`, `perl -e CODE`, or one of those with no script, which reads its stdin.
Code code_of_interpreter(const Words& words, std::size_t at, const std::string& name) {
  const char letter = name.starts_with("py") ? 'c' : 'e';
  auto next = at + 1;
  for (; next < words.size() && words[next].starts_with('-') && words[next] != "-"; ++next) {
    const auto& option = words[next];
    if (option == "--eval" || (!option.starts_with("--") && lower(option).ends_with(letter) && option != "-E"))
      return {Reader{strf("{} {}", name, option), false}, next + 1, next + 2};
    if (option == "-W" || option == "-X") ++next;
  }
  if (next < words.size() && words[next] != "-") return {};
  return {.reader = Reader{name, false}, .reads_stdin = true};
}

/// `is_program` says that the word at `at` is known to be run, and is no argument that happens to be spelled so.
Code code_at(const Words& words, std::size_t at, bool is_program) {
  const auto name = base_name(words[at]);
  if (config::is_bourne_shell(name) || is_one_of(name, " fish csh tcsh ")) {
    const auto call = config::read_shell_call(words, at);
    if (call.script) return {Reader{name + " -c"}, *call.script, *call.script + 1};
    return is_program && call.reads_stdin ? Code{.reader = Reader{name}, .reads_stdin = true} : Code{};
  }
  if (!is_program) return {};
  if (name.starts_with("python") || name.starts_with("pypy") || is_one_of(name, " perl ruby node Rscript julia lua "))
    return code_of_interpreter(words, at, name);
  if (is_one_of(name, " eval ssh pdsh watch trap tmux parallel ")) return {Reader{name}, at + 1, words.size(), true};
  const auto compares_numbers = [](const std::string& word) { return is_one_of(word, " -eq -ne -lt -le -gt -ge "); };
  if (name == "let" || (name == "[[" && std::ranges::any_of(words, compares_numbers)))
    return {Reader{"the shell's arithmetic", false}, at + 1, words.size()};
  if (!is_one_of(name, " su runuser sg flock script sbatch nix-shell env ")) return {};
  for (auto next = at + 1; next < words.size(); ++next) {
    const auto option = words[next].substr(0, words[next].find('='));
    const bool takes_code = name == "sbatch" ? option == "--wrap"
                            : name == "env"  ? next == at + 1 && option == "-S"
                                             : is_one_of(option, " -c -lc --command --run ");
    if (takes_code) return {Reader{strf("{} {}", name, option)}, next, next + (option == words[next] ? 2 : 1)};
  }
  return name == "sbatch" ? Code{.reader = Reader{name}, .reads_stdin = true} : Code{};
}

Code code_in(const Words& words) {
  bool may_be_program = true;
  bool is_wrapped = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (auto code = code_at(words, at, may_be_program); code.reader) return code;
    const auto name = base_name(words[at]);
    is_wrapped = is_wrapped || (may_be_program &&
                                is_one_of(name,
                                          " env sudo nohup nice ionice timeout time exec command builtin stdbuf setsid "
                                          "taskset numactl xargs sshpass srun mpirun conda mamba micromamba uv pixi "
                                          "poetry docker podman apptainer singularity kubectl caffeinate "));
    const bool leads = contains(words[at], "=") || is_one_of(words[at], " if then else elif do while until ! { ");
    may_be_program = may_be_program && (is_wrapped ? !is_script(name) && name != "-m" : leads);
  }
  return {};
}

class Checker {
 public:
  explicit Checker(const Spec& spec) : spec_(&spec) {
    for (const auto& [key, values] : spec.sweep) {
      for (const auto& value : values) add(key, value);
    }
    add("name", spec.name);
    add("device", spec.device.value_or(""));
    for (auto glob : spec.checkpoint.globs) {
      std::erase_if(glob, [](char c) { return contains("*?[]{}~!", {&c, 1}); });
      add("checkpoint", path_from(spec.workdir, glob));
    }
  }

  void check() const {
    const auto& command = spec_->command;
    if (names_.empty()) return;
    if (command.shell) {
      check_script(command.words[0], false);
      return;
    }
    const auto code = code_in(command.words);
    const auto script = config::first_script_among(command.words);
    for (auto at = code.first_word; code.reader && at < std::min(code.end_word, command.words.size()); ++at) {
      if (at == script && code.end_word == at + 1) continue;
      for (const auto& place : config::find_placeholders(command.words[at], names_))
        check_value(place.name, *code.reader);
    }
    if (script) check_script(command.words[*script], script != config::script_among(command));
  }

 private:
  void add(const std::string& name, const std::string& value) {
    if (is_plain_in_shell(value)) return;
    if (not_for_shells_.emplace(name, value).second) names_.push_back(name);
    // In other languages, a value has to get out of a string.
    if (value.find_first_of("'\"`\\$\n") != std::string::npos) not_for_others_.emplace(name, value);
  }

  void check_value(const std::string& name, const Reader& reader) const {
    const auto& unsafe = reader.is_shell ? not_for_shells_ : not_for_others_;
    const auto value = unsafe.find(name);
    if (value == unsafe.end()) return;
    throw Error(
        Fault::bad_file,
        strf("{{{0}}} stands in text that {1} reads as {2}code, so its value `{3}` would not stay text; pass it "
             "as an argument after that text, or as a variable that the inner program or shell expands "
             "(`env: {{VALUE: \"{{{0}}}\"}}`)",
             name, reader.name, reader.is_shell ? "shell " : "", shorten(value->second, 60)));
  }

  /// `is_wrapped` says that the values are written into the script, where the job's own shell gets variables.
  void check_script(std::string_view script, bool is_wrapped) const {
    const auto places = config::find_shell_placeholders(script, names_);
    for (const auto& place : places) {
      if (place.in_arithmetic) check_value(place.name, {"the shell's arithmetic", is_wrapped});
      if (is_wrapped && place.within != config::ShellPiece::Within::script)
        check_value(place.name, {"a shell behind another program"});
    }
    const auto commands = config::commands_in(script);
    const auto holders = variables_with_values(script, commands, places);
    const auto check_span = [&](Span span, const Reader& reader) {
      for (const auto& name : names_in(span, places)) check_value(name, reader);
      for (const auto& variable : variables_expanded(script.substr(span.offset, span.length))) {
        const auto [first, last] = holders.equal_range(variable);
        std::for_each(first, last, [&](const auto& holder) { check_value(holder.second, reader); });
      }
    };
    for (const auto& command : commands) {
      const auto words = words_of(script, command);
      const auto code = code_in(words);
      for (auto at = code.first_word; code.reader && at < std::min(code.end_word, words.size()); ++at)
        check_span(command.words[at], *code.reader);
      const auto reader = code.reads_stdin ? code.reader : reader_of_written_script(script, command, words);
      if (!reader) continue;
      // What `echo` or `cat` passes on is the text of its words or its input.
      constexpr int longest_pipeline = 8;
      const auto* source = &command;
      for (int length = 0; source != nullptr && length < longest_pipeline; ++length) {
        // Whether a here-document expands variables is left to the user, who chose how to quote its delimiter.
        for (const auto& span : source->input) {
          for (const auto& name : names_in(span, places)) check_value(name, *reader);
        }
        const auto own = words_of(script, *source);
        if (!own.empty() && is_one_of(own[0], " echo printf ")) {
          for (const auto& span : source->words) check_span(span, *reader);
        }
        source = source->piped_from ? &commands[*source->piped_from] : nullptr;
      }
    }
  }

  static Words words_of(std::string_view script, const config::ShellCommand& command) {
    constexpr std::size_t longest_name = 4096;
    Words words;
    words.reserve(command.words.size());
    for (const auto& word : command.words)
      words.push_back(config::without_quotes(script.substr(word.offset, std::min(word.length, longest_name))));
    return words;
  }

  /// For `cat > run.sh <<END` and its kin.
  static std::optional<Reader> reader_of_written_script(std::string_view script, const config::ShellCommand& command,
                                                        const Words& words) {
    Words files = !words.empty() && words[0] == "tee" ? words : Words();
    for (const auto& file : command.files)
      files.push_back(config::without_quotes(script.substr(file.offset, file.length)));
    const auto found = std::ranges::find_if(files, is_script);
    if (found == files.end()) return std::nullopt;
    return Reader{"whatever runs " + shorten(*found, 60), found->ends_with(".sh")};
  }

  static Words names_in(Span span, const std::vector<config::Placeholder>& places) {
    Words names;
    auto place = std::ranges::lower_bound(places, span.offset, {}, &config::Placeholder::offset);
    for (; place != places.end() && place->offset < span.offset + span.length; ++place) names.push_back(place->name);
    return names;
  }

  /// The variables that the script or `env` gives a placeholder, each with that placeholder's name.
  [[nodiscard]] std::multimap<std::string, std::string> variables_with_values(
      std::string_view script, const std::vector<config::ShellCommand>& commands,
      const std::vector<config::Placeholder>& places) const {
    std::multimap<std::string, std::string> holders;
    for (const auto& [variable, value] : spec_->env) {
      for (const auto& place : config::find_placeholders(value, names_)) holders.emplace(variable, place.name);
    }
    for (const auto& command : commands) {
      for (const auto& word : command.words) {
        const auto text = script.substr(word.offset, word.length);
        const std::string variable(text.begin(), std::ranges::find_if_not(text, is_in_name));
        if (!text.substr(variable.size()).starts_with('=') && !text.substr(variable.size()).starts_with("+=")) continue;
        for (const auto& name : names_in(word, places)) holders.emplace(variable, name);
      }
    }
    return holders;
  }

  /// Those that the outer shell expands in a word, and so writes into the code.
  static Words variables_expanded(std::string_view word) {
    Words variables;
    config::scan_shell(word, [&](const config::ShellPiece& piece) {
      if (piece.quoting == config::Quoting::single || (piece.text != "$" && !piece.text.starts_with("${"))) return;
      const auto rest = word.substr(piece.offset + (piece.text == "$" ? 1 : 2));
      variables.emplace_back(rest.begin(), std::ranges::find_if_not(rest, is_in_name));
    });
    return variables;
  }

  const Spec* spec_;
  config::Names names_;  ///< Of the placeholders that have a value which is not plain.
  Values not_for_shells_;
  Values not_for_others_;
};

}  // namespace

void check_values_stay_text(const Spec& spec) { Checker(spec).check(); }

}  // namespace trainctl::knobs
