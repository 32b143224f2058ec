#include "client/commands.hpp"
#include "model/error.hpp"

namespace trainctl::client {

int report(const Options& /*options*/) {
  throw Error(Fault::usage, "`report` is not supported by this version of trainctl");
}

}  // namespace trainctl::client
