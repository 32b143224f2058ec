#include "client/progress.hpp"

namespace trainctl::client {

std::optional<Progress> read_progress(const Job& /*job*/, Time /*now*/) { return std::nullopt; }

void add_progress(Json& /*jobs*/) {}

}  // namespace trainctl::client
