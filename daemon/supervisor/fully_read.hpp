#pragma once

#include <cerrno>
#include <system_error>

#include "os/file.hpp"

namespace trainctl::supervisor {

/// What `work` returns or throws, unless it ran out of descriptors on its way. It will then have taken a config file or
/// a checkpoint for missing, so the shortage is thrown instead.
auto fully_read(const auto& work) {
  const auto check = [before = os::opens_short_of_descriptors()] {
    if (os::opens_short_of_descriptors() != before)
      throw std::system_error(EMFILE, std::generic_category(), "cannot read the job's files");
  };
  try {
    auto result = work();
    check();
    return result;
  } catch (const std::exception&) {
    check();
    throw;
  }
}

}  // namespace trainctl::supervisor
