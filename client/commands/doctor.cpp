#include "client/commands.hpp"
#include "model/error.hpp"

namespace trainctl::client {

int doctor(const Options& /*options*/) {
  throw Error(Fault::usage, "`doctor` is not supported by this version of trainctl");
}

}  // namespace trainctl::client
