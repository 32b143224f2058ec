#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "client/commands.hpp"
#include "client/connection.hpp"
#include "client/terminal.hpp"
#include "os/lock.hpp"

namespace trainctl::client {
namespace {

constexpr Millis stop_patience(20'000);
constexpr Millis stop_pause(2);

Json not_running(const os::Paths& paths) {
  return {
      {"running", false}, {"pid", nullptr}, {"socket", paths.socket()}, {"version", nullptr}, {"protocol", nullptr}};
}

int show(const Json& state, const Options& options) {
  if (options.json) {
    print_json(state);
  } else if (state.at("running") == true) {
    print_line(printable(strf("trainctld {} is running, with pid {}, on {}", state.at("version").get<std::string>(),
                              state.at("pid").get<int>(), state.at("socket").get<std::string>())));
  } else {
    print_line("the daemon is not running");
  }
  return exit_status::done;
}

}  // namespace

int daemon_start(const Options& options) { return show(Connection().call("daemon.status"), options); }

int daemon_status(const Options& options) {
  Connection daemon;
  return show(daemon.attach() ? daemon.call("daemon.status") : not_running(daemon.paths()), options);
}

int daemon_stop(const Options& options) {
  Connection daemon;
  if (!daemon.attach()) return show(not_running(daemon.paths()), options);
  const auto lock = daemon.paths().daemon_lock();
  const auto holder = os::process_lock_holder(lock);
  daemon.call("daemon.stop");
  for (Millis waited(0); holder && os::process_lock_holder(lock) == holder; waited += stop_pause) {
    if (waited > stop_patience) throw Error(Fault::unreachable, strf("the daemon (pid {}) has not stopped", *holder));
    std::this_thread::sleep_for(stop_pause);
  }
  if (options.json) return show(not_running(daemon.paths()), options);
  print_line(
      "the daemon has stopped; running attempts go on, and the next trainctl command that needs one starts another");
  return exit_status::done;
}

}  // namespace trainctl::client
