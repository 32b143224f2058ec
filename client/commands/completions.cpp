#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/terminal.hpp"

namespace trainctl::client {
namespace {

constexpr const char* bash_script =
#include "completion_bash.inc"
    ;
constexpr const char* zsh_script =
#include "completion_zsh.inc"
    ;
constexpr const char* fish_script =
#include "completion_fish.inc"
    ;

const char* script_for(const std::string& shell) {
  if (shell == "bash") return bash_script;
  if (shell == "zsh") return zsh_script;
  if (shell == "fish") return fish_script;
  throw Error(Fault::usage, strf("there are no completions for `{}`; name bash, zsh or fish", shorten(shell, 60)));
}

}  // namespace

int completions(const Options& options) {
  // So that "$SHELL" will do.
  const auto shell = base_name(options.kind);
  print_result(options.json, {{"shell", shell}, {"script", script_for(shell)}}, script_for(shell));
  return exit_status::done;
}

}  // namespace trainctl::client
