// Readers of keys for `Field::read`, and what else the readers of rules.d/ and knobs.d/ share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jobfile/field.hpp"

namespace trainctl::jobfile {

using Reader = std::function<void(const Field&)>;

inline Reader text_into(std::string& target) {
  return [&target](const Field& field) { target = field.text(); };
}

inline Reader flag_into(bool& target) {
  return [&target](const Field& field) { target = field.boolean(); };
}

/// Appends what `read` makes of each of a list's elements, or of a lone value.
template <typename Element, typename Read>
Reader each_into(std::vector<Element>& target, Read read) {
  return [&target, read](const Field& field) {
    for (const auto& element : field.elements()) target.push_back(std::invoke(read, element));
  };
}

inline Reader texts_into(std::vector<std::string>& target) { return each_into(target, &Field::text); }

/// Runs `action`. What it finds wrong in the document `source` is added to `problems`, with file and line.
void noting_problems(const std::string& source, std::vector<std::string>& problems,
                     const std::function<void()>& action);

/// As `each_into`, but a broken element is noted in `problems` and left out.
template <typename Element, typename Read>
Reader each_valid_into(std::vector<Element>& target, Read read, const std::string& source,
                       std::vector<std::string>& problems) {
  return [&, read](const Field& list) {
    if (list.is_unset()) return;
    for (const auto& field : list.elements()) noting_problems(source, problems, [&] { target.push_back(read(field)); });
  };
}

/// Hands over every .yaml, .yml and .json file in a folder, in the order of their names. The folder need not exist.
void read_folder(const std::string& folder, std::vector<std::string>& problems,
                 const std::function<void(const std::string& path, const Node& document)>& read);

}  // namespace trainctl::jobfile
