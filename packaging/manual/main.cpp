// make-manual SOURCE FOLDER: writes the man pages, from the command line's definition and the docs of the source tree.
#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "base/text.hpp"
#include "client/completion/outline.hpp"
#include "os/file.hpp"
#include "protocol/version.hpp"
#include "roff.hpp"

namespace trainctl::manual {
namespace {

using client::ArgumentOutline;
using client::CommandOutline;

std::string page(const std::string& name, int section, std::string_view purpose, const std::string& body) {
  std::vector<std::string> others{"`trainctl`(1)", "`trainctld`(1)", "`trainctl-job`(5)"};
  std::erase(others, strf("`{}`({})", name, section));
  return strf(".TH {} {} \"\" \"trainctl {}\" \"trainctl manual\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n", upper(name),
              section, protocol::product_version(), name, purpose) +
         body + ".SH SEE ALSO\n" + text_line(join(others, ", ")) + ".PP\n" +
         text_line("The pages named in brackets, and the rest of the manual, are installed in `share/doc/trainctl/`.");
}

std::string term_of(const ArgumentOutline& argument) {
  std::vector<std::string> words;
  if (!argument.flags.empty()) words.push_back(strf("\\fB{}\\fR", escape(join(argument.flags, ", "))));
  if (!argument.value.empty()) words.push_back(strf("\\fI{}\\fR", escape(argument.value)));
  return join(words, " ") + (argument.flags.empty() && argument.repeats ? "..." : "");
}

std::string list_of(const std::vector<ArgumentOutline>& arguments, bool with_common) {
  std::string out;
  for (const auto& argument : arguments) {
    const auto flag = argument.flags.empty() ? "" : argument.flags.back();
    if (with_common || (flag != "--help" && flag != "--json"))
      out += strf(".TP\n{}\n{}", term_of(argument), text_line(argument.help + "."));
  }
  return out;
}

/// The indented lines of a command's footer.
std::string examples_of(const CommandOutline& command) {
  std::vector<std::string> lines;
  for (const auto& line : split(command.footer, '\n')) {
    if (line.starts_with("  ")) lines.push_back(line.substr(2));
  }
  return lines.empty() ? "" : example(join(lines, "\n"));
}

std::string commands_of(const CommandOutline& parent, const std::string& path) {
  std::string out;
  for (const auto& command : parent.commands) {
    const auto name = strf("{} {}", path, command.name);
    if (!command.commands.empty()) {
      out += commands_of(command, name);
      continue;
    }
    const auto options = list_of(command.options, false);
    out += strf(".SS {}{}", escape(name), options.empty() ? "" : " \\fR[\\fIOPTIONS\\fR]");
    for (const auto& argument : command.positionals)
      out += argument.required ? " " + term_of(argument) : strf(" \\fR[{}]", term_of(argument));
    if (command.takes_command) out += R"( [\-\- \fICOMMAND\fR...])";
    out += strf("\n{}{}{}{}", text_line(command.summary + "."), list_of(command.positionals, false), options,
                examples_of(command));
  }
  return out;
}

void write_pages(const std::string& source, const std::string& folder) {
  const auto write = [&](const std::string& name, int section, std::string_view purpose, const std::string& body) {
    os::replace_file(strf("{}/{}.{}", folder, name, section), page(name, section, purpose, body), 0644);
  };
  const auto read = [&](const char* path) {
    const auto text = os::try_read_file(path_from(source, path));
    if (!text) throw std::runtime_error(strf("cannot read {}", path));
    return *text;
  };

  const auto root = client::outline_of_trainctl();
  // The outline has more about each command than the table that this page begins with.
  auto reference = read("docs/commands.md");
  reference.erase(0, reference.find("\n## "));
  write("trainctl", 1, "get training jobs finished",
        ".SH SYNOPSIS\n\\fBtrainctl\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR] [\\fIARGUMENTS\\fR]\n.SH DESCRIPTION\n" +
            from_markdown(root.summary) + examples_of(root) + from_markdown(read("packaging/manual/trainctl.md")) +
            list_of(root.options, true) + ".SH COMMANDS\n" + commands_of(root, "trainctl") + from_markdown(reference));
  write("trainctld", 1, "the supervisor of trainctl's jobs", from_markdown(read("packaging/manual/trainctld.md")));
  write("trainctl-job", 5, "the job file and the settings of trainctl", from_markdown(read("docs/job-file.md")));
}

}  // namespace
}  // namespace trainctl::manual

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("Usage: make-manual SOURCE FOLDER\n", stderr);
    return 2;
  }
  try {
    trainctl::manual::write_pages(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "make-manual: %s\n", error.what());
    return 1;
  }
}
