#include "job/gpu.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace trainctl {

std::vector<Gpu> Inventory::with_ids(const std::vector<std::string>& ids) const {
  std::vector<Gpu> found;
  std::ranges::copy_if(gpus, std::back_inserter(found),
                       [&](const Gpu& gpu) { return std::ranges::count(ids, gpu.id) > 0; });
  return found;
}

bool hides_all(std::string_view list) {
  const auto word = lower(trim(list));
  return word.empty() || word.starts_with('-') || word == "none" || word == "nodevfiles";
}

}  // namespace trainctl
