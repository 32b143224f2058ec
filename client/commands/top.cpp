#include "client/commands.hpp"
#include "model/error.hpp"

namespace trainctl::client {

int top(const Options& /*options*/) { throw Error(Fault::usage, "`top` is not supported by this version of trainctl"); }

}  // namespace trainctl::client
