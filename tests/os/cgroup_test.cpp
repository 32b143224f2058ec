// Version 2 cgroups, on a tree of plain files. Version 1 is tested for real, end to end.
#include "os/cgroup.hpp"

#include "os/oom_watch.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;

namespace {

struct FakeMachine : test::TempFolder {
  FakeMachine() {
    write("proc/self/mountinfo", strf("22 1 0:5 / /proc rw - proc proc rw\n"
                                      "30 25 0:26 / {} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
                                      *this / "cgroup"));
    write("cgroup/cgroup.controllers", "cpu memory pids\n");
    add_group("unit");
    place(::getpid(), "/unit");
    count_kills(0);
  }

  /// With the files that the kernel would make.
  void add_group(const std::string& name) const {
    for (const char* file : {"cgroup.procs", "cgroup.subtree_control", "memory.max", "memory.swap.max"}) {
      write(strf("cgroup/{}/{}", name, file), "");
    }
    write(strf("cgroup/{}/cgroup.controllers", name), "cpu memory pids\n");
    set_events(name, 0, 0);
  }
  void set_events(const std::string& name, int oom, int kills) const {
    write(strf("cgroup/{}/memory.events", name),
          strf("low 0\nmax 9\noom {}\noom_kill {}\noom_group_kill 0\n", oom, kills));
  }
  void place(pid_t pid, const std::string& group) const { write(strf("proc/{}/cgroup", pid), strf("0::{}\n", group)); }
  void count_kills(int kills) const { write("proc/vmstat", strf("pgfault 5\noom_kill {}\n", kills)); }
  [[nodiscard]] os::CgroupTree tree() const { return os::CgroupTree(*this / "proc"); }
};

}  // namespace

TEST_CASE("no group is made where the memory controller is not handed down") {
  const FakeMachine machine;
  CHECK_FALSE(machine.tree().can_limit(::getpid()));
  CHECK_FALSE(machine.tree().create_limited("job", 1 << 20));
  CHECK_FALSE(os::exists(machine / "cgroup/unit/trainctl-attempt-job"));
}

TEST_CASE("a daemon that is alone in its group makes room, and limits jobs beside itself") {
  const FakeMachine machine;
  machine.add_group("unit/trainctl-supervisor");
  machine.write("cgroup/unit/cgroup.procs", strf("{}\n1\n", ::getpid()));
  machine.tree().make_room();
  CHECK(machine.read("cgroup/unit/cgroup.subtree_control").empty());

  machine.write("cgroup/unit/cgroup.procs", strf("{}\n", ::getpid()));
  machine.tree().make_room();
  CHECK(machine.read("cgroup/unit/trainctl-supervisor/cgroup.procs") == "0");
  CHECK(machine.read("cgroup/unit/cgroup.subtree_control") == "+memory");

  machine.write("cgroup/unit/cgroup.subtree_control", "memory\n");
  machine.place(::getpid(), "/unit/trainctl-supervisor");
  machine.add_group("unit/trainctl-attempt-job");
  CHECK(machine.tree().can_limit(::getpid()));
  const auto group = machine.tree().create_limited("job", 1 << 20);
  REQUIRE(group);
  CHECK(group->path() == machine / "cgroup/unit/trainctl-attempt-job");
  CHECK(machine.read("cgroup/unit/trainctl-attempt-job/memory.max") == "1048576");
  CHECK(machine.read("cgroup/unit/trainctl-attempt-job/memory.swap.max") == "0");

  machine.set_events("unit/trainctl-attempt-job", 0, 1);
  CHECK(group->oom_kills() == 1);
  CHECK_FALSE(group->killed_at_limit());
  machine.set_events("unit/trainctl-attempt-job", 1, 1);
  CHECK(group->killed_at_limit());
}

TEST_CASE("a service's group is left undivided, so that its next daemon can start in it") {
  const FakeMachine machine;
  const std::string unit = "user@1000.service/trainctl.service";
  machine.add_group(unit);
  machine.add_group(unit + "/trainctl-supervisor");
  machine.write("cgroup/" + unit + "/cgroup.procs", strf("{}\n", ::getpid()));
  machine.place(::getpid(), "/" + unit);
  machine.tree().make_room();
  CHECK(machine.read("cgroup/" + unit + "/cgroup.subtree_control").empty());
  CHECK(machine.tree().can_limit(::getpid()));
  machine.write("cgroup/" + unit + "/cgroup.controllers", "pids\n");
  CHECK_FALSE(machine.tree().can_limit(::getpid()));
}

TEST_CASE("a container's mount of part of the hierarchy is followed") {
  const FakeMachine machine;
  machine.write("proc/self/mountinfo",
                "30 25 0:26 / /unified rw - cgroup2 none rw\n"
                "31 25 0:27 /docker/abc /memory rw - cgroup cgroup rw,memory\n");
  machine.write("proc/7/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc/inner\n0::/\n");
  CHECK(machine.tree().group_of(7)->path() == "/memory/inner");
}

TEST_CASE("only the kills that may be the job's are counted") {
  const FakeMachine machine;
  machine.add_group("elsewhere");
  machine.write("cgroup/elsewhere/leaf/cgroup.controllers", "");
  machine.place(7, "/elsewhere/leaf");
  machine.write("proc/7/status", "ShdPnd:\t0000000000000000\n");
  os::OomWatch watch(machine / "proc");
  const auto start = os::OomWatch::Clock::now();
  watch.observe({7}, start);

  SECTION("a stranger's is not") {
    machine.count_kills(1);
    watch.observe({7}, start + 1s);
    CHECK(watch.recent_kills(start + 2s) == 0);
  }
  SECTION("nor is a neighbour's in the same group") {
    machine.count_kills(1);
    machine.set_events("elsewhere", 1, 1);
    watch.observe({7}, start + 1s);
    CHECK(watch.recent_kills(start + 2s) == 0);
  }
  SECTION("one in a group of the job's alone is, though its victim was never seen") {
    const auto [members, kills] = GENERATE(std::pair("7\n", 1), std::pair("7\n8\n", 0));
    machine.write("cgroup/elsewhere/leaf/cgroup.procs", members);
    machine.count_kills(1);
    machine.set_events("elsewhere", 1, 1);
    watch.observe({7}, start + 1s);
    CHECK(watch.recent_kills(start + 2s) == kills);
  }
  SECTION("one that takes a process of the job is, until it has long been survived") {
    machine.write("proc/7/status", "ShdPnd:\t0000000000000100\n");
    machine.count_kills(1);
    machine.set_events("elsewhere", 1, 1);
    watch.observe({7}, start + 1s);
    CHECK(watch.recent_kills(start + 30s) == 1);
    CHECK(watch.recent_kills(start + 1h) == 0);
  }
  SECTION("one just before an end by SIGKILL is, wherever it fell") {
    machine.count_kills(1);
    CHECK(watch.recent_kills(start + 1s, true) == 1);
  }
  SECTION("a stranger's just before another end is not") {
    machine.count_kills(1);
    CHECK(watch.recent_kills(start + 1s) == 0);
  }
}

TEST_CASE("a system without counters gives no count") {
  const test::TempFolder nothing;
  CHECK_FALSE(os::OomWatch(nothing.path()).recent_kills(os::OomWatch::Clock::now()));
}
