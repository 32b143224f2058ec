// Results go to stdout and remarks to stderr.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace trainctl::client {

/// Bytes as they are. Throws if stdout does not take them.
void print_raw(std::string_view bytes);
void print_line(std::string_view line);
void print_json(const Json& value);
void print_json_text(const std::string& text);
/// A command's result: `value` for `--json`, or else `text`, which brings its own newline.
void print_result(bool as_json, const Json& value, std::string_view text);

/// "trainctl: ..." on stderr, made printable.
void remark(std::string_view text);

/// With control characters and bytes that are not UTF-8 written as \xNN, and the marks that reorder or break a line
/// as \uNNNN, so that a job's text cannot drive a terminal.
std::string printable(std::string_view text);

/// The columns that printable text takes.
std::size_t width_of(std::string_view text);

bool prints_to_terminal();
/// COLUMNS, or else the width of stdout's terminal. Empty where there is neither.
std::optional<std::size_t> terminal_width();
/// On a terminal, unless NO_COLOR is set or TERM is dumb.
bool wants_colour();

}  // namespace trainctl::client
