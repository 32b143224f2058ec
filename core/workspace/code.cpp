#include "workspace/code.hpp"

#include <set>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/process.hpp"
#include "os/subprocess.hpp"
#include "os/variables.hpp"

namespace trainctl::workspace {
namespace {

constexpr std::size_t longest_script = std::size_t{4} * 1024 * 1024;

/// Empty outside a repository, and without git. A Mac without git offers to install it, so it is not run for nothing.
std::string commit_of(std::string folder, const Environment& environment) {
  while (!os::exists(folder + "/.git")) {
    if (folder == os::parent_of(folder)) return "";
    folder = os::parent_of(folder);
  }
  const os::Variables plain{{"PATH", value_in(environment, "PATH")}, {"HOME", value_in(environment, "HOME")}};
  if (!os::find_program("git", plain.at("PATH"), folder)) return "";
  // Naming the folder lets git read another user's repository, of which rev-parse runs nothing.
  const auto answer =
      os::run_program({.arguments = {"git", "--git-dir=.git", "rev-parse", "--verify", "--quiet", "HEAD"},
                       .environment = plain,
                       .folder = folder});
  if (!answer.status) throw std::system_error(EAGAIN, std::generic_category(), "cannot ask git: " + answer.errors);
  return std::string(trim(answer.output));
}

}  // namespace

std::string fingerprint_code(const Spec& spec, const Environment& environment) {
  std::string code;
  std::set<std::string> folders{spec.workdir};
  for (const auto& script : scripts_in(spec.command)) {
    const auto path = path_from(spec.workdir, script);
    const auto content = os::try_read_plain_file(path, longest_script);
    if (!content) continue;
    code += os::fingerprint(*content);
    if (script.starts_with('/')) folders.insert(os::parent_of(path));
  }
  for (const auto& folder : folders) code += commit_of(folder, environment);
  return code.empty() ? "" : os::fingerprint(code);
}

}  // namespace trainctl::workspace
