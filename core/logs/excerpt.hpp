// Cheap ways to make a long log short before it is read closely.
#pragma once

#include <string>
#include <string_view>

namespace trainctl::logs {

/// The end of `bytes`, from the start of a line if possible, within both limits.
std::string_view last_part(std::string_view bytes, std::size_t max_bytes, std::size_t max_lines);

/// `bytes` without binary lines. Of lines that differ only in their digits, as the lines of many ranks or many steps
/// do, the first and last few are kept.
std::string without_repeats(std::string_view bytes);

}  // namespace trainctl::logs
