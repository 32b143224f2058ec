#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainctl::logs {

/// The pieces of text that a terminal would have shown one after another, with their indentation.
std::vector<std::string> split_and_clean(std::string_view bytes);

}  // namespace trainctl::logs
