// A script as its simple commands and their words, as written: nothing is expanded.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/spec.hpp"
#include "jobfile/yaml_values.hpp"

namespace trainctl::jobfile {

struct ShellCommand {
  std::vector<Span> words;                ///< With assignments and keywords. A word includes the substitutions in it.
  std::vector<Span> input;                ///< Its here-documents and here-strings.
  std::vector<Span> files;                ///< The targets of its other redirections.
  std::optional<std::size_t> piped_from;  ///< The index of the previous command in a pipeline.
};

/// Includes the commands inside substitutions, each before the command whose word holds the substitution.
std::vector<ShellCommand> commands_in(std::string_view script);

/// A word as written, without its quotes and backslashes.
std::string without_quotes(std::string_view word);
/// The same for each of these words of a script. Of a very long word, only the start is given.
std::vector<std::string> words_of(std::string_view script, const std::vector<Span>& spans);

/// Whether this names a shell that reads scripts as bash does.
bool is_bourne_shell(std::string_view program);

/// How the shell at `words[shell]` is called.
struct ShellCall {
  std::optional<std::size_t> script;  ///< The word that `-c` makes the shell run.
  bool reads_stdin = false;           ///< The shell has neither a `-c` script nor a file to run.
  bool reads_profile = false;         ///< The shell is a login or an interactive shell.
};
ShellCall read_shell_call(const std::vector<std::string>& words, std::size_t shell);

/// The script of the first shell among these words, wherever that stands, as in `env A=1 bash -c SCRIPT`.
std::optional<std::size_t> first_script_among(const std::vector<std::string>& words);

/// Which of the command's words its own shell reads as a script: all of a string, or the one after `bash -c`.
std::optional<std::size_t> script_among(const Command& command);

}  // namespace trainctl::jobfile
