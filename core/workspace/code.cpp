#include "workspace/code.hpp"

#include <set>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"
#include "os/subprocess.hpp"
#include "os/variables.hpp"

namespace trainctl::workspace {
namespace {

constexpr std::size_t longest_script = std::size_t{4} * 1024 * 1024;

std::optional<std::string> content_of(const std::string& path) { return os::try_read_plain_file(path, longest_script); }

std::string line_in(const std::string& path) { return std::string(trim(content_of(path).value_or(""))); }

/// The commit is read from git's files, since running git would cost more than the rest of a submission.
std::string commit_of(std::string folder, const Environment& environment) {
  while (!os::exists(folder + "/.git")) {
    if (folder == os::parent_of(folder)) return "";
    folder = os::parent_of(folder);
  }
  std::string git = folder + "/.git";
  if (const auto link = line_in(git); link.starts_with("gitdir: ")) git = path_from(folder, link.substr(8));
  auto head = line_in(git + "/HEAD");
  if (!head.starts_with("ref: ")) return head;

  // A worktree keeps its branches in the main repository.
  const auto common = path_from(git, line_in(git + "/commondir"));
  const auto branch = head.substr(5);
  if (branch == "refs/heads/.invalid") {  // The mark of the reftable format, which is left to git.
    const os::Variables path{{"PATH", value_in(environment, "PATH")}};
    return os::run_program({{"git", "--git-dir=.git", "rev-parse", "--verify", "HEAD"}, path, folder}).output;
  }
  if (auto commit = line_in(path_from(common, branch)); !commit.empty()) return commit;
  for (const auto& line : split(content_of(common + "/packed-refs").value_or(""), '\n')) {
    if (line.ends_with(" " + branch)) return line.substr(0, line.find(' '));
  }
  return "";
}

}  // namespace

std::string fingerprint_code(const Spec& spec, const Environment& environment) {
  std::string code;
  std::set<std::string> folders{spec.workdir};
  for (const auto& script : scripts_in(spec.command)) {
    const auto path = path_from(spec.workdir, script);
    const auto content = content_of(path);
    if (!content) continue;
    code += os::fingerprint(*content);
    if (script.starts_with('/')) folders.insert(os::parent_of(path));
  }
  for (const auto& folder : folders) code += commit_of(folder, environment);
  return code.empty() ? "" : os::fingerprint(code);
}

}  // namespace trainctl::workspace
