// Cheap ways to make a long log short before it is read closely.
#pragma once

#include <string>
#include <string_view>

namespace trainctl::logs {

/// The end of `bytes`, from the start of a line where there is one, within both limits.
std::string_view last_part(std::string_view bytes, std::size_t max_bytes, std::size_t max_lines);

/// Without binary lines, and with only the first and last few of the lines that differ in nothing but their digits,
/// as those of many ranks or many steps do.
std::string without_repeats(std::string_view bytes);

}  // namespace trainctl::logs
