#include "roff.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "client/characters.hpp"

namespace trainctl::manual {
namespace {

using Cells = std::vector<std::string>;

std::string inline_text(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto plain = text.substr(0, text.find_first_of("`*["));
    out += escape(plain);
    text.remove_prefix(plain.size());
    const std::string_view mark = text.starts_with("**") ? "**" : text.starts_with("``") ? "``" : "`";
    const auto end = text.find(mark, mark.size());
    const auto middle = text.find("](");
    const auto close = text.find(')', middle);
    if (text.starts_with(mark) && end != std::string_view::npos) {
      const auto inside = text.substr(mark.size(), end - mark.size());
      out += strf("\\fB{}\\fR", mark == "**" ? inline_text(inside) : escape(inside));
      text.remove_prefix(end + mark.size());
    } else if (text.starts_with('[') && close != std::string_view::npos && text.find(']') == middle) {
      const auto page = split(text.substr(middle + 2, close - middle - 2), '#').at(0);
      out += inline_text(text.substr(1, middle - 1)) + (page.empty() ? "" : strf(" [\\fI{}\\fR]", escape(page)));
      text.remove_prefix(close + 1);
    } else if (!text.empty()) {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

Cells cells_of(std::string_view row) {
  auto cells = split(replace_all(trim(row).substr(1), "\\|", "\n"), '|');
  if (!cells.empty() && cells.back().empty()) cells.pop_back();
  for (auto& cell : cells) cell = replace_all(trim(cell), "\n", "|");
  return cells;
}

/// A terminal is too narrow for these tables, so each row is a paragraph under its first cell.
std::string table_row(const Cells& header, const Cells& cells) {
  std::string body;
  std::string labelled;
  for (std::size_t i = 1; i < std::min(cells.size(), header.size()); ++i) {
    if (cells[i].empty()) continue;
    if (header.size() == 2 || header[i] == "meaning" || header[i].empty()) {
      body += text_line(cells[i]);
    } else {
      labelled += ".br\n" + text_line(strf("{}: {}", header[i], cells[i]));
    }
  }
  return strf(".TP\n{}{}{}", text_line(cells.empty() ? "" : cells[0]), body, labelled);
}

}  // namespace

std::string escape(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    // These would otherwise be set as typography, which a shell does not take when it is pasted.
    const auto special = std::string_view("\\-'`~^\"").find(character);
    if (special != std::string_view::npos) {
      out += split(R"(\e \- \(aq \(ga \(ti \(ha \(dq)", ' ')[special];
    } else if (character == "…") {
      out += "...";
    } else {
      out += character.size() > 1 ? strf("\\[u{:04X}]", static_cast<unsigned>(client::code_point(character)))
                                  : std::string(character);
    }
  }
  return out;
}

std::string text_line(std::string_view markdown) { return strf("\\&{}\n", inline_text(trim(markdown))); }

std::string example(std::string_view lines) {
  std::string out = ".PP\n.RS 4\n.nf\n";
  for (const auto& line : split(lines, '\n')) out += strf("\\&{}\n", escape(line));
  return out + ".fi\n.RE\n";
}

std::string from_markdown(std::string_view markdown) {
  std::string out;
  Cells header;
  bool in_paragraph = false;
  const auto lines = split(markdown, '\n');
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const bool continues = std::exchange(in_paragraph, false);
    if (!line->starts_with('|')) header.clear();
    if (trim(*line).starts_with("```")) {
      const auto end = std::find_if(line + 1, lines.end(), [](const auto& next) { return trim(next) == "```"; });
      out += example(join({line + 1, end}, "\n"));
      if (end == lines.end()) break;
      line = end;
    } else if (line->starts_with("# ")) {
      out += ".SH DESCRIPTION\n";
    } else if (line->starts_with('#')) {
      const auto title = replace_all(line->substr(line->find(' ') + 1), "`", "");
      out += line->starts_with("## ") ? strf(".SH {}\n", escape(upper(title))) : strf(".SS {}\n", escape(title));
    } else if (line->starts_with('|')) {
      if (header.empty()) {
        header = cells_of(*line);
        // Such as "field of an attempt", which tells one table from the next.
        if (!header.empty() && contains(header[0], " ")) out += ".PP\n" + text_line(strf("By {}:", header[0]));
      } else if (line->find_first_not_of("|-: ") != std::string::npos) {
        out += table_row(header, cells_of(*line));
      }
    } else if (!trim(*line).empty()) {
      const bool is_item = line->starts_with("- ");
      if (is_item || !continues) out += is_item ? ".IP \\(bu 2\n" : ".PP\n";
      out += text_line(line->substr(is_item ? 2 : 0));
      in_paragraph = true;
    }
  }
  return out;
}

}  // namespace trainctl::manual
