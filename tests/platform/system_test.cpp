#include "platform/system.hpp"

#include <pwd.h>

#include "support/test.hpp"

using namespace trainctl;

#ifdef __linux__
TEST_CASE("a logout that will end the jobs is noticed") {
  const test::TempFolder root;
  const auto linger = [&] { root.write(strf("var/lib/systemd/linger/{}", ::getpwuid(::geteuid())->pw_name), ""); };
  root.write("run/systemd/system/any", "");
  root.write("etc/systemd/logind.conf", "[Login]\n#KillUserProcesses=yes\n");

  SECTION("in a login session") {
    root.write("proc/self/cgroup", "0::/user.slice/user-1000.slice/session-4.scope\n");
    CHECK_FALSE(platform::logout_ends_processes(root.path()));
    root.write("etc/systemd/logind.conf.d/site.conf", "[Login]\nKillUserProcesses = yes\n");
    CHECK(platform::logout_ends_processes(root.path()));
    linger();
    CHECK(platform::logout_ends_processes(root.path()));
    root.write(strf("run/user/{}/bus", ::geteuid()), "");
    CHECK_FALSE(platform::logout_ends_processes(root.path()));
  }
  SECTION("in the service") {
    root.write("proc/self/cgroup", "0::/user.slice/user-1000.slice/user@1000.service/app.slice/trainctl.service\n");
    CHECK(platform::logout_ends_processes(root.path()));
    linger();
    CHECK_FALSE(platform::logout_ends_processes(root.path()));
  }
}
#endif
