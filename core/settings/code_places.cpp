#include "settings/code_places.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "jobfile/placeholders.hpp"
#include "jobfile/shell_commands.hpp"
#include "settings/calls.hpp"
#include "settings/splice.hpp"

namespace trainctl::settings {
namespace {

using jobfile::Span;
using jobfile::words_of;
using Texts = std::vector<std::string>;
/// For each variable, the names of the placeholders whose values it may hold.
using Holders = std::map<std::string, std::set<std::string>>;

/// A program that reads text as code.
struct Interpreter {
  std::string name;
  bool is_shell = true;
};

/// The words of one command that are code, and whether the interpreter reads its stdin as code too.
struct Code {
  std::optional<Interpreter> reader;
  std::size_t first_word = 0;
  std::size_t end_word = 0;
  bool reads_stdin = false;
};

/// `python -c CODE`, `perl -e CODE`, or such an interpreter with no script, which reads its stdin.
Code code_of_interpreter(const Texts& words, std::size_t at, const std::string& name) {
  const char letter = name.starts_with("py") ? 'c' : 'e';
  auto next = at + 1;
  for (; next < words.size() && words[next].starts_with('-') && words[next] != "-"; ++next) {
    const auto& option = words[next];
    if (letter == 'c' && option.starts_with("-m")) return {};
    if (option == "--eval" || (!option.starts_with("--") && lower(option).ends_with(letter) && option != "-E"))
      return {Interpreter{strf("{} {}", name, option), false}, next + 1, next + 2};
    if (option == "-W" || option == "-X") ++next;
  }
  if (next < words.size() && words[next] != "-") return {};
  return {.reader = Interpreter{name, false}, .reads_stdin = true};
}

/// `$SHELL` is taken for a shell, and `$PYTHON` for Python.
std::string program_named_by(const std::string& word) {
  if (!word.starts_with('$') || contains(word, "/")) return base_name(word);
  if (contains(upper(word), "PY")) return "python";
  return mentions_any(word, {"shell", "bash"}) ? "bash" : word;
}

/// `is_program` says that the word at `at` is known to be run, and is no argument that happens to be spelled so.
Code code_at(const Texts& words, std::size_t at, bool is_program) {
  const auto name = program_named_by(words[at]);
  const bool runs_file = jobfile::is_bourne_shell(name) || is_listed(name, " source . ");
  if (is_program && runs_file && at + 1 < words.size() && words[at + 1].starts_with("<("))
    return {Interpreter{name}, at + 1, at + 2};
  if (jobfile::is_bourne_shell(name) || is_listed(name, " fish csh tcsh ")) {
    const auto call = jobfile::read_shell_call(words, at);
    // `xargs -I` writes its input into the script.
    const bool gets_input = words[0] == "xargs" && contains(join(words, " "), " -I");
    if (call.script) return {Interpreter{name + " -c"}, *call.script, *call.script + 1, gets_input};
    return is_program && call.reads_stdin ? Code{.reader = Interpreter{name}, .reads_stdin = true} : Code{};
  }
  if (!is_program) return {};
  if (name.starts_with("python") || name.starts_with("pypy") || is_listed(name, " perl ruby node Rscript julia lua "))
    return code_of_interpreter(words, at, name);
  if (is_listed(name, " eval ssh pdsh watch trap tmux parallel "))
    return {Interpreter{name}, at + 1, words.size(), true};
  const auto compares_numbers = [](const std::string& word) { return is_listed(word, " -eq -ne -lt -le -gt -ge "); };
  if (name == "let" || (name == "[[" && std::ranges::any_of(words, compares_numbers)))
    return {Interpreter{"the shell's arithmetic", false}, at + 1, words.size()};
  if (!is_listed(name, " su runuser sg flock script sbatch nix-shell env ")) return {};
  for (auto next = at + 1; next < words.size(); ++next) {
    const auto option = words[next].substr(0, words[next].find('='));
    const bool takes_code = name == "sbatch" ? option == "--wrap"
                            : name == "env"  ? next == at + 1 && option == "-S"
                                             : is_listed(option, " -c -lc --command --run ");
    if (takes_code) return {Interpreter{strf("{} {}", name, option)}, next, next + (option == words[next] ? 2 : 1)};
  }
  return name == "sbatch" ? Code{.reader = Interpreter{name}, .reads_stdin = true} : Code{};
}

Code code_in(const Texts& words) {
  bool may_be_program = true;
  bool is_wrapped = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto name = base_name(words[at]);
    // Behind a wrapper, a word may be the value of its option, and only the shell itself can run `eval`.
    const bool is_argument =
        is_wrapped && (is_listed(words[at - 1], " -n --name -J --job-name -p --partition ") ||
                       (is_listed(name, " eval trap let . ") && !is_listed(words[at - 1], " time command builtin ")));
    if (auto code = code_at(words, at, may_be_program && !is_argument); code.reader) return code;
    is_wrapped = is_wrapped || (may_be_program &&
                                is_listed(name,
                                          " env sudo nohup nice ionice timeout time exec command builtin stdbuf setsid "
                                          "taskset numactl xargs sshpass srun mpirun conda mamba micromamba uv pixi "
                                          "poetry docker podman apptainer singularity kubectl caffeinate "));
    const bool leads = contains(words[at], "=") || is_listed(words[at], " if then else elif do while until ! { ");
    may_be_program = may_be_program && (is_wrapped ? !is_script(name) && name != "-m" : leads);
  }
  return {};
}

/// The names of the files that the script runs as shell code.
std::set<std::string> files_run(std::string_view script, const std::vector<jobfile::ShellCommand>& commands) {
  std::set<std::string> files;
  for (const auto& command : commands) {
    bool is_awaited = false;
    bool is_submitted = false;
    for (const auto& word : words_of(script, command.words)) {
      if (word.starts_with('-')) continue;
      if (is_awaited || is_submitted) files.insert(base_name(word));
      is_awaited = jobfile::is_bourne_shell(word) || is_listed(word, " source . ");
      is_submitted = is_submitted || is_listed(word, " sbatch qsub ");
    }
    if (!command.words.empty()) files.insert(base_name(words_of(script, {command.words[0]})[0]));
  }
  return files;
}

/// For `cat > run.sh <<END` and its kin.
std::optional<Interpreter> reader_of_written_file(std::string_view script, const jobfile::ShellCommand& command,
                                                  const std::set<std::string>& run) {
  auto files = words_of(script, command.files);
  if (const auto words = words_of(script, command.words); !words.empty() && words[0] == "tee")
    files.insert(files.end(), words.begin() + 1, words.end());
  for (const auto& file : files) {
    if (is_script(file) || run.contains(base_name(file)))
      return Interpreter{"whatever runs " + shorten(file, 60), !is_script(file) || file.ends_with(".sh")};
  }
  return std::nullopt;
}

/// Where a script's own shell writes the values of placeholders: at the placeholders, and wherever it expands a
/// variable that may hold such a value. The order of the commands is left out of account.
class ValueFlow {
 public:
  /// The key of `$1`, `$@` and their kin in Holders.
  static constexpr const char* arguments = "@";

  /// Follows the placeholders of these `names`. `holders` are the variables that the script starts with.
  ValueFlow(std::string_view script, const std::vector<jobfile::ShellCommand>& commands, const jobfile::Names& names,
            Holders holders)
      : holders_(std::move(holders)) {
    for (const auto& place : jobfile::find_shell_placeholders(script, names)) placeholders_[place.offset] = place.name;
    jobfile::scan_shell(script, [&](const jobfile::ShellPiece& piece) {
      const bool expands = piece.quoting == jobfile::Quoting::none || piece.quoting == jobfile::Quoting::expanding;
      if (!expands || (piece.text != "$" && !piece.text.starts_with("${"))) return;
      const auto rest = script.substr(piece.offset + (piece.text == "$" ? 1 : 2));
      const bool is_argument = !rest.empty() && contains("123456789@*", rest.substr(0, 1));
      expansions_[piece.offset] = is_argument ? arguments : leading_name(rest);
    });
    for (const auto& command : commands) {
      if (command.words.empty()) continue;
      const auto first = script.substr(command.words[0].offset);
      const auto name = leading_name(first.substr(first.starts_with("function ") ? 9 : 0));
      const auto rest = first.substr(name.size());
      if (first.starts_with("function ") || rest.starts_with("()") || rest.starts_with(" ()")) functions_.insert(name);
    }
    // One round follows any chain of variables that is written in order; only loops and functions need more.
    constexpr int most_rounds = 8;
    bool has_grown = true;
    for (int round = 0; has_grown && round < most_rounds; ++round) {
      has_grown = false;
      for (const auto& command : commands) has_grown = follow(script, command) || has_grown;
    }
  }

  /// The placeholders whose values the shell writes in this part of the script.
  [[nodiscard]] std::set<std::string> names_in(Span span) const {
    const auto end = span.offset + span.length;
    std::set<std::string> names;
    std::for_each(placeholders_.lower_bound(span.offset), placeholders_.lower_bound(end),
                  [&](const auto& placeholder) { names.insert(placeholder.second); });
    std::for_each(expansions_.lower_bound(span.offset), expansions_.lower_bound(end), [&](const auto& expansion) {
      if (const auto held = holders_.find(expansion.second); held != holders_.end())
        names.insert(held->second.begin(), held->second.end());
    });
    return names;
  }

 private:
  /// Returns whether a variable has gained a value.
  bool follow(std::string_view script, const jobfile::ShellCommand& command) {
    bool has_grown = false;
    const auto give = [&](const std::string& variable, Span from, Span to) {
      for (const auto& name : names_in({from.offset, to.offset + to.length - from.offset}))
        has_grown = holders_[variable].insert(name).second || has_grown;
    };
    const auto text_of = [&](Span word) { return script.substr(word.offset, word.length); };
    const auto& words = command.words;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const auto text = text_of(words[at]);
      const auto name = leading_name(text);
      const auto rest = script.substr(words[at].offset + name.size());
      if (rest.starts_with("=(") || rest.starts_with("+=(")) {
        give(name, words[at], {words[at].offset + name.size(), std::min(rest.find(')'), rest.size())});
      } else if (rest.starts_with('=') || rest.starts_with("+=")) {
        give(name, words[at], words[at]);
      } else if (at > 1 || at + 1 == words.size()) {
        continue;
      } else if (text == "for") {
        give(leading_name(text_of(words[at + 1])), words[at], words.back());
      } else if (text == "read") {
        for (const auto& word : words) give(leading_name(text_of(word)), {}, {0, script.size()});
      } else if (text == "set" || functions_.contains(name)) {
        give(arguments, words[at], words.back());
      }
    }
    return has_grown;
  }

  std::map<std::size_t, std::string> placeholders_;  ///< The placeholders' names, by offset.
  std::map<std::size_t, std::string> expansions_;    ///< The expanded variables' names, by offset.
  std::set<std::string> functions_;
  Holders holders_;
};

class Checker {
 public:
  explicit Checker(const Spec& spec) : spec_(&spec) {
    for (const auto& [key, values] : spec.sweep) {
      for (const auto& value : values) add(key, value);
    }
    add("name", spec.name);
    add("device", spec.values.device().value_or(""));
    for (auto glob : spec.checkpoint.globs) {
      std::erase_if(glob, [](char c) { return contains("*?[]{}~!", {&c, 1}); });
      add("checkpoint", path_from(spec.workdir, glob));
    }
  }

  void check() const {
    const auto& command = spec_->command;
    if (names_.empty()) return;
    if (command.shell) {
      check_script(command.words[0], false, {});
      return;
    }
    const auto code = code_in(command.words);
    const auto script = jobfile::first_script_among(command.words);
    for (auto at = code.first_word; code.reader && at < std::min(code.end_word, command.words.size()); ++at) {
      if (at == script && code.end_word == at + 1) continue;
      for (const auto& place : jobfile::find_placeholders(command.words[at], names_))
        check_value(place.name, *code.reader);
    }
    if (!script) return;
    // The script gets the words before it as variables, as in `env A=1`, and those after it as arguments.
    Holders holders;
    for (std::size_t at = 0; at < command.words.size(); ++at) {
      const auto& word = command.words[at];
      for (const auto& place : jobfile::find_placeholders(at == script ? "" : word, names_))
        holders[at < script ? word.substr(0, word.find('=')) : ValueFlow::arguments].insert(place.name);
    }
    check_script(command.words[*script], script != jobfile::script_among(command), std::move(holders));
  }

 private:
  void add(const std::string& name, const std::string& value) {
    if (is_plain_in_shell(value)) return;
    if (not_for_shells_.emplace(name, value).second) names_.push_back(name);
    // In other languages, a value has to get out of a string, or to call something where it stands in none.
    const auto is_call = [](char before, char c) { return is_in_name(before) && c == '('; };
    if (value.find_first_of("'\"`\\$\n") != std::string::npos ||
        std::ranges::adjacent_find(value, is_call) != value.end())
      not_for_others_.emplace(name, value);
  }

  void check_value(const std::string& name, const Interpreter& reader) const {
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
  void check_script(std::string_view script, bool is_wrapped, Holders holders) const {
    for (const auto& place : jobfile::find_shell_placeholders(script, names_)) {
      if (place.in_arithmetic) check_value(place.name, {"the shell's arithmetic", is_wrapped});
      if (is_wrapped && place.within != jobfile::ShellPiece::Within::script)
        check_value(place.name, {"a shell behind another program"});
    }
    for (const auto& [variable, value] : spec_->env) {
      for (const auto& place : jobfile::find_placeholders(value, names_)) holders[variable].insert(place.name);
    }
    const auto commands = jobfile::commands_in(script);
    const ValueFlow flow(script, commands, names_, std::move(holders));
    const auto check_spans = [&](std::span<const Span> spans, const Interpreter& reader) {
      for (const auto span : spans) {
        for (const auto& name : flow.names_in(span)) check_value(name, reader);
      }
    };
    const auto run = files_run(script, commands);
    for (const auto& command : commands) {
      const auto words = words_of(script, command.words);
      const auto code = code_in(words);
      if (const auto end = std::min(code.end_word, words.size()); code.reader && code.first_word < end)
        check_spans(std::span(command.words).first(end).subspan(code.first_word), *code.reader);
      const auto reader = code.reads_stdin ? code.reader : reader_of_written_file(script, command, run);
      if (!reader) continue;
      // What `echo` or `cat` passes on is the text of its words or its input.
      constexpr int longest_pipeline = 8;
      const auto* source = &command;
      for (int length = 0; source != nullptr && length < longest_pipeline; ++length) {
        check_spans(source->input, *reader);
        const auto own = words_of(script, source->words);
        if (!own.empty() && is_listed(own[0], " echo printf ")) check_spans(source->words, *reader);
        source = source->piped_from ? &commands[*source->piped_from] : nullptr;
      }
    }
  }

  const Spec* spec_;
  jobfile::Names names_;  ///< Of the placeholders that have a value which is not plain.
  Values not_for_shells_;
  Values not_for_others_;
};

}  // namespace

void check_values_stay_text(const Spec& spec) { Checker(spec).check(); }

}  // namespace trainctl::settings
