// What the readers of rules.d/ and knobs.d/ share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jobfile/field.hpp"

namespace trainctl::jobfile {

using Reader = std::function<void(const Field&)>;

Reader text_into(std::string& target);
Reader flag_into(bool& target);
/// Appends a list's elements, or a lone value.
Reader texts_into(std::vector<std::string>& target);

/// Runs `action`. What it finds wrong in the document `source` is added to `problems`, with file and line.
void noting_problems(const std::string& source, std::vector<std::string>& problems,
                     const std::function<void()>& action);

/// Hands over every .yaml, .yml and .json file in a folder, in the order of their names. The folder need not exist.
void read_folder(const std::string& folder, std::vector<std::string>& problems,
                 const std::function<void(const std::string& path, const Node& document)>& read);

}  // namespace trainctl::jobfile
