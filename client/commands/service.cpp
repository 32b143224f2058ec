#include "client/commands.hpp"
#include "model/error.hpp"

namespace trainctl::client {

int service_install(const Options& /*options*/) {
  throw Error(Fault::usage, "`service` is not supported by this version of trainctl");
}

int service_uninstall(const Options& /*options*/) {
  throw Error(Fault::usage, "`service` is not supported by this version of trainctl");
}

int service_status(const Options& /*options*/) {
  throw Error(Fault::usage, "`service` is not supported by this version of trainctl");
}

}  // namespace trainctl::client
