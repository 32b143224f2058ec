#include "model/gpu.hpp"

#include <algorithm>

namespace trainctl {

std::vector<Gpu> Inventory::with_ids(const std::vector<std::string>& ids) const {
  std::vector<Gpu> found;
  std::ranges::copy_if(gpus, std::back_inserter(found),
                       [&](const Gpu& gpu) { return std::ranges::count(ids, gpu.id) > 0; });
  return found;
}

}  // namespace trainctl
