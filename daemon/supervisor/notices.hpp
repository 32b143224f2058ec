#pragma once

#include "platform/paths.hpp"
#include "runtime/loop.hpp"
#include "supervisor/jobs.hpp"

namespace trainctl::supervisor {

/// Sends what jobs' `notify` asks for.
class Notices {
 public:
  Notices(runtime::Loop& /*loop*/, store::Store& /*store*/, Jobs& /*jobs*/, const platform::Paths& /*paths*/) {}

  /// Whether none is due, being sent, or waiting to be sent again.
  [[nodiscard]] bool is_idle() const { return true; }
};

}  // namespace trainctl::supervisor
