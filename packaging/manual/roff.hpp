// The Markdown that docs/ uses, as the source of a man page.
#pragma once

#include <string>
#include <string_view>

namespace trainctl::manual {

/// Text that is shown as it is, in the current font.
std::string escape(std::string_view text);

/// One line of running text, with `code`, **bold** and [links](page.md). It ends in a newline.
std::string text_line(std::string_view markdown);

/// Lines that are shown as they are, indented.
std::string example(std::string_view lines);

/// Headings, paragraphs, lists, fenced code and tables. A page's title becomes the heading DESCRIPTION.
std::string from_markdown(std::string_view markdown);

}  // namespace trainctl::manual
