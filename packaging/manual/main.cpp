// make-manual SOURCE PAGE: prints a man page, such as trainctl.1, as Markdown for lowdown. The text comes from the
// command line's definition and from the docs in the source tree SOURCE.
#include <iostream>

#include "base/text.hpp"
#include "client/completion/outline.hpp"
#include "os/file.hpp"
#include "protocol/version.hpp"

namespace trainctl::manual {
namespace {

using client::ArgumentOutline;
using client::CommandOutline;
using Cells = std::vector<std::string>;

std::string definition(std::string_view term, std::string_view meaning) { return strf("\n{}\n: {}\n", term, meaning); }

Cells cells_of(std::string_view row) {
  auto cells = split(replace_all(row.substr(1, row.rfind('|') - 1), "\\|", "\n"), '|');
  for (auto& cell : cells) cell = replace_all(trim(cell), "\n", "|");
  return cells;
}

/// A terminal is too narrow for the docs' tables, so each row becomes the definition of the row's first cell.
std::string row_as_definition(const Cells& header, const Cells& cells) {
  std::vector<std::string> lines;
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (header.size() == 2 || header.at(i) == "meaning") {
      lines.insert(lines.begin(), cells[i]);
    } else if (!cells[i].empty()) {
      lines.push_back(strf("{}: {}", header[i], cells[i]));
    }
  }
  return definition(cells.at(0), join(lines, "\\\n"));
}

/// Markdown with a man page's capitals in its headings, and without tables.
std::string for_terminal(std::string_view markdown) {
  std::string out;
  Cells header;
  for (const auto& line : split(markdown, '\n')) {
    if (!line.starts_with('|')) {
      header.clear();
      out += (line.starts_with("## ") ? upper(line) : line) + "\n";
    } else if (header.empty()) {
      header = cells_of(line);
      // A header such as "field of an attempt" tells the reader where a new table starts.
      if (contains(header.at(0), " ")) out += strf("By {}:\n", header[0]);
    } else if (!line.starts_with("|--")) {
      out += row_as_definition(header, cells_of(line));
    }
  }
  return out;
}

std::string term_of(const ArgumentOutline& argument) {
  std::vector<std::string> words;
  if (!argument.flags.empty()) words.push_back(strf("**{}**", join(argument.flags, ", ")));
  if (!argument.value.empty()) words.push_back(strf("*{}*", argument.value));
  return join(words, " ") + (argument.flags.empty() && argument.repeats ? "..." : "");
}

std::string list_of(const std::vector<ArgumentOutline>& arguments, bool with_common) {
  std::string out;
  for (const auto& argument : arguments) {
    const auto flag = argument.flags.empty() ? "" : argument.flags.back();
    if (with_common || (flag != "--help" && flag != "--json"))
      out += definition(term_of(argument), argument.help + ".");
  }
  return out;
}

/// The indented lines of a command's footer.
std::string examples_of(const CommandOutline& command) {
  std::string lines;
  for (const auto& line : split(command.footer, '\n')) {
    if (line.starts_with("  ")) lines += line + "\n";
  }
  return lines.empty() ? "" : strf("\n```\n{}```\n", lines);
}

std::string section_of(const CommandOutline& command, const std::string& name) {
  std::string out;
  for (const auto& inner : command.commands) out += section_of(inner, strf("{} {}", name, inner.name));
  if (!out.empty()) return out;
  const auto options = list_of(command.options, false);
  out = strf("\n### {}{}", name, options.empty() ? "" : " \\[*OPTIONS*]");
  for (const auto& argument : command.positionals)
    out += argument.required ? " " + term_of(argument) : strf(" \\[{}]", term_of(argument));
  return strf("{}{}\n\n{}.\n{}{}{}", out, command.takes_command ? " \\[-- *COMMAND*...]" : "", command.summary,
              list_of(command.positionals, false), options, examples_of(command));
}

/// The page's purpose, for the section NAME, and then the other sections.
std::string body_of(const std::string& source, std::string_view page) {
  const auto read = [&](const char* path, std::string_view from = "") {
    const auto text = os::try_read_file(path_from(source, path)).value();
    return text.substr(text.find(from));
  };
  if (page == "trainctld.1") return "the supervisor of trainctl's jobs\n\n" + read("packaging/manual/trainctld.md");
  if (page == "trainctl-job.5")
    return "the job file and the settings of trainctl\n\n## Description" + read("docs/job-file.md", "\n");
  const auto root = client::outline_of_trainctl();
  // The outline has more about each command than the table that docs/commands.md begins with.
  return "get training jobs finished\n\n## Synopsis\n\n**trainctl** *COMMAND* \\[*OPTIONS*] \\[*ARGUMENTS*]\n" +
         strf("\n## Description\n\n{}\n{}\n{}{}\n## Commands\n{}{}", root.summary, examples_of(root),
              read("packaging/manual/trainctl.md"), list_of(root.options, true), section_of(root, "trainctl"),
              read("docs/commands.md", "\n## "));
}

std::string markdown_of(const std::string& source, std::string_view page) {
  const auto name = page.substr(0, page.rfind('.'));
  std::vector<std::string> others{"`trainctl`(1)", "`trainctld`(1)", "`trainctl-job`(5)"};
  std::erase(others, strf("`{}`({})", name, page.back()));
  return strf("title: {}\nsection: {}\nsource: trainctl {}\nvolume: trainctl manual\nshiftheadinglevelby: -1\n\n",
              upper(name), page.back(), protocol::product_version()) +
         for_terminal(
             strf("## Name\n\n{} - {}\n## See also\n\n{}\n\n", name, body_of(source, page), join(others, ", "))) +
         "The pages named in brackets, and the rest of the manual, are installed in `share/doc/trainctl/`.\n";
}

}  // namespace
}  // namespace trainctl::manual

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: make-manual SOURCE PAGE");
  std::cout << trainctl::manual::markdown_of(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << "make-manual: " << error.what() << "\n";
  return 1;
}
