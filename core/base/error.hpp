#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "base/names.hpp"

namespace trainctl {

/// The `code` of an error in JSON.
enum class Fault : std::uint8_t {
  usage,
  bad_file,
  no_such_job,
  wrong_state,
  bad_request,
  impossible,
  unreachable,
  store,
  internal
};
template <>
inline constexpr auto names<Fault> = spelled("usage", "bad_file", "no_such_job", "wrong_state", "bad_request",
                                             "impossible", "unreachable", "store", "internal");

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace trainctl
