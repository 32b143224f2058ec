#include "client/commands.hpp"
#include "model/error.hpp"

namespace trainctl::client {

int completions(const Options& /*options*/) {
  throw Error(Fault::usage, "`completions` is not supported by this version of trainctl");
}

}  // namespace trainctl::client
