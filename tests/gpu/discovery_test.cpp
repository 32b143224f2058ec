#include "gpu/discovery.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>

#include "attempt/folder.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "support/test.hpp"

using namespace trainctl;
using namespace std::chrono_literals;
using os::GpuReport;

namespace {

constexpr std::int64_t gib = std::int64_t{1} << 30;

template <typename Condition>
bool eventually(Condition condition) {
  for (int tries = 0; tries < 6000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(5ms);
  }
  return false;
}

/// Waits for any child that an earlier call killed to die.
GpuReport probe(const std::string& program = TRAINCTL_PROBE, std::chrono::milliseconds patience = 60s) {
  GpuReport report;
  eventually([&] {
    report = os::probe_gpus(program, patience);
    return !contains(report.problem, "still not answered");
  });
  return report;
}

/// A stand-in for trainctl-gpus, in which $here is its folder and `report` prints one with the driver "1.0".
std::string script(const test::TempFolder& folder, const std::string& body) {
  folder.write("report", GpuReport{.driver = "1.0"}.serialize());
  folder.write("shim", strf("#!/bin/sh\nhere='{}'\nreport() {{ cat \"$here/report\"; }}\n{}\n", folder.path(), body),
               0700);
  return folder / "shim";
}

}  // namespace

TEST_CASE("a GPU report survives being text, unless it is cut short") {
  const os::GpuProcess process{7, 5 * gib, true, true, "a\n.\ngpu\\n", "b=c", "t"};
  const GpuReport report{
      "nvidia", "1.2", {{"GPU-a", 3, "M", 80 * gib, gib, true, true, true, "f", {process, {}}}, {}}, "p"};
  const auto text = report.serialize();
  const auto parsed = GpuReport::parse("noise\n.\nwithout an end" + text + "gpu\n");
  REQUIRE(parsed);
  CHECK(parsed->serialize() == text);
  REQUIRE(parsed->gpus.size() == 2);
  CHECK(parsed->gpus[0].processes.at(0).name == process.name);
  CHECK(parsed->gpus[0].processes.at(0).memory == 5 * gib);
  CHECK_FALSE(parsed->gpus[0].processes.at(1).memory);
  std::size_t accepted = 0;
  for (std::size_t size = 0; size < text.size(); ++size) accepted += GpuReport::parse(text.substr(0, size)) ? 1 : 0;
  CHECK(accepted == 0);
}

TEST_CASE("a GPU probe goes by its child's output alone") {
  const test::TempFolder folder;
  CHECK(probe(script(folder, "printf noise; report; exit 3")).driver == "1.0");
  CHECK_CONTAINS(probe(script(folder, "report | head -n 3")).problem, "crashed");
  CHECK_CONTAINS(probe(script(folder, "yes")).problem, "crashed");
  CHECK_CONTAINS(probe(folder / "missing").problem, "Cannot run " + folder / "missing");

  // Ignoring the signal has children reaped at once, as the daemon does.
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  const auto program = script(folder, "report");
  std::vector<std::future<GpuReport>> reports(8);
  for (auto& report : reports) report = std::async(std::launch::async, [&] { return probe(program); });
  for (auto& report : reports) CHECK(report.get().driver == "1.0");
  std::signal(SIGCHLD, before);
}

TEST_CASE("no GPU probe starts while an earlier one will not die") {
  const test::TempFolder folder;
  // Closing its input and ignoring the alarm make it as hard to kill as a process inside a hung driver.
  const auto program = script(folder, R"(exec 0<&-; trap '' ALRM; echo >>"$here/starts"
                                         while [ -d "$here" ] && [ ! -e "$here/go" ]; do sleep 0.05; done)");
  // On a busy machine, one may be killed before it gets that far.
  REQUIRE(eventually([&] {
    os::probe_gpus(program, 200ms);
    return !folder.read("starts").empty();
  }));
  CHECK_CONTAINS(os::probe_gpus(program, 5s).problem, "still not answered");
  CHECK(folder.read("starts") == "\n");
  folder.write("go", "");
  const test::TempFolder other;
  CHECK(probe(script(other, "report")).driver == "1.0");
}

#ifdef __APPLE__

TEST_CASE("a Mac has one GPU, with the host's memory") {
  const auto report = probe();
  CHECK(report.vendor == "apple");
  REQUIRE(report.gpus.size() == 1);
  CHECK(report.gpus[0].id == "mps");
  CHECK(report.gpus[0].unified);
  CHECK(report.gpus[0].total == os::host_memory());
  CHECK(os::os_version().starts_with("macOS "));
}

#else

namespace {

/// Above the highest pid that Linux gives out.
constexpr pid_t nobody = 5'000'000;

class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) before_ = old;
    ::setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// The fake library's state. Each method takes KEY=VALUE words.
class Nvidia {
 public:
  explicit Nvidia(const std::string& variant = "")
      : state_("FAKE_NVML", folder_.path()), path_("LD_LIBRARY_PATH", TRAINCTL_FAKE_NVML + variant) {}

  void driver(const std::string& keys) const { write("driver", keys); }
  /// It has 16 GiB and the UUID "GPU-NAME" unless `keys` say otherwise.
  void card(const std::string& name, const std::string& keys = "") const {
    write("cards/" + name, strf("uuid=GPU-{} total={} {}", name, 16 * gib, keys));
  }
  void hold(const std::string& card, pid_t pid, std::int64_t bytes, const std::string& keys = "") {
    write(strf("allocations/{}", ++allocations_), strf("card={} pid={} bytes={} {}", card, pid, bytes, keys));
  }

 private:
  void write(const std::string& name, std::string keys) const {
    std::ranges::replace(keys, ' ', '\n');
    folder_.write(name, keys);
  }

  test::TempFolder folder_;
  Variable state_;
  Variable path_;
  int allocations_ = 0;
};

/// A shell command in a process group of its own.
class Group {
 public:
  explicit Group(const std::string& command) : pid_(::fork()) {
    if (pid_ == 0) {
      ::setpgid(0, 0);
      ::execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
      ::_exit(1);
    }
    REQUIRE(pid_ > 0);
    ::setpgid(pid_, pid_);
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() {
    kill();
    ::waitpid(pid_, nullptr, 0);
  }
  void kill() const { ::kill(-pid_, SIGKILL); }

 private:
  pid_t pid_;
};

pid_t pid_in(const test::TempFolder& folder) {
  REQUIRE(eventually([&] { return folder.read("pid").ends_with('\n'); }));
  return std::stoi(folder.read("pid"));
}

/// A machine's files.
struct Root : test::TempFolder {
  [[nodiscard]] GpuReport gpus() const { return gpu::read_gpus("TOKEN", path()); }

  void install_nvml() const {
    os::make_folders(*this / "usr/lib/wsl");
    std::filesystem::create_directory_symlink(TRAINCTL_FAKE_NVML, *this / "usr/lib/wsl/lib");
  }

  void pci(const std::string& address, const std::string& vendor, const std::string& kind) const {
    write("sys/bus/pci/devices/" + address + "/vendor", vendor + "\n");
    write("sys/bus/pci/devices/" + address + "/class", kind + "\n");
  }

  static std::string node(int number, const std::string& name) {
    return strf("sys/class/kfd/kfd/topology/nodes/{}/{}", number, name);
  }
  static std::string drm(int number, const std::string& name) {
    return strf("sys/class/drm/renderD{}/device/{}", 128 + number, name);
  }

  void amd(int number, std::int64_t total, const std::string& unique_id = "0") const {
    write(node(0, "properties"), "cpu_cores_count 16\nsimd_count 0\ndrm_render_minor 0\n");
    write(node(number, "gpu_id"), strf("{}\n", 1000 + number));
    write(node(number, "properties"), strf("cpu_cores_count 0\nsimd_count 192\ngfx_target_version 90010\n"
                                           "device_id 29711\ndrm_render_minor {}\nunique_id {}\n",
                                           128 + number, unique_id));
    write(strf("dev/dri/renderD{}", 128 + number), "");
    write(drm(number, "mem_info_vram_total"), strf("{}\n", total));
    write(drm(number, "mem_info_vram_used"), strf("{}\n", total / 4));
  }
};

std::string ids(const GpuReport& report) {
  std::string text;
  for (const auto& gpu : report.gpus) text += strf("{}{}:{}", text.empty() ? "" : " ", gpu.index, gpu.id);
  return text;
}

}  // namespace

TEST_CASE("a GPU probe's child inherits neither descriptors nor signal settings") {
  const test::TempFolder folder;
  const os::Fd inheritable(::fcntl(STDERR_FILENO, F_DUPFD, 200));
  const auto before = std::signal(SIGTERM, SIG_IGN);
  const auto report = probe(script(folder, strf(R"([ -e /proc/$$/fd/{} ] && echo leaked >"$here/fds"
                                                   grep SigIgn /proc/self/status >"$here/signals"; report)",
                                                inheritable.get())));
  std::signal(SIGTERM, before);
  CHECK(report.driver == "1.0");
  CHECK(folder.read("fds").empty());
  CHECK((std::stoull(folder.read("signals").substr(8), nullptr, 16) & (1U << (SIGTERM - 1))) == 0);
  // With the signal still blocked, it would live to report.
  CHECK_CONTAINS(probe(script(folder, "kill -TERM $$; report")).problem, "crashed");
}

TEST_CASE("a GPU probe leaves nothing running") {
  const test::TempFolder folder;
  CHECK(probe(script(folder, R"(trap '' ALRM TERM; sleep 100 & echo $! >"$here/pid"; report; wait)")).driver == "1.0");
  const pid_t pid = pid_in(folder);
  CHECK(eventually([&] { return !os::find_process(pid); }));
}

TEST_CASE("NVIDIA cards are listed with their memory") {
  Nvidia nvidia;
  nvidia.driver("version=570.1 noise=warning");
  nvidia.card("0", strf("model=A100 reserved={}", gib));
  nvidia.card("1");
  nvidia.hold("GPU-0", ::getpid(), 5 * gib);
  const auto report = probe();
  CHECK(report.problem.empty());
  CHECK(report.vendor == "nvidia");
  CHECK(report.driver == "570.1");
  REQUIRE(ids(report) == "0:GPU-0 1:GPU-1");
  const auto& card = report.gpus[0];
  CHECK(card.model == "A100");
  CHECK(card.total == 15 * gib);
  CHECK(card.used == 5 * gib);
  CHECK(card.fault.empty());
  CHECK_FALSE((card.unified || card.lost || card.one_process));
  CHECK(report.gpus[1].used == 0);
  CHECK(report.gpus[1].processes.empty());
}

TEST_CASE("each version of NVML's calls gives the same processes") {
  std::string variant;
  std::string failures;
  std::int64_t total = 15 * gib;
  SECTION("the newest") { failures = "crash=nvmlDeviceGetComputeRunningProcesses_v2"; }
  SECTION("the second") {
    failures = "nvmlDeviceGetComputeRunningProcesses_v3=13 crash=nvmlDeviceGetComputeRunningProcesses";
  }
  SECTION("a memory call that fails") {
    failures = "nvmlDeviceGetMemoryInfo_v2=3";
    total = 16 * gib;
  }
  SECTION("an old driver") {
    variant = "/old";
    total = 16 * gib;
  }
  Nvidia nvidia(variant);
  nvidia.driver(failures);
  nvidia.card("0", strf("reserved={}", gib));
  nvidia.hold("GPU-0", nobody, 5 * gib, "linger=1000 kind=both");
  nvidia.hold("GPU-0", nobody + 1, gib, "linger=1000 unknown=1");
  nvidia.hold("GPU-0", nobody + 2, 2 * gib, "linger=1000 kind=graphics");
  const auto card = probe().gpus.at(0);
  CHECK(card.total == total);
  CHECK(card.total - card.used == 7 * gib);
  REQUIRE(card.processes.size() == 3);
  CHECK(card.processes[0].memory == 5 * gib);
  CHECK_FALSE(card.processes[0].graphics);
  CHECK(card.processes[1].pid == nobody + 1);
  CHECK_FALSE(card.processes[1].memory);
  CHECK(card.processes[2].memory == 2 * gib);
  CHECK(card.processes[2].graphics);
}

TEST_CASE("an NVML that can only count still gives usable cards") {
  const Nvidia nvidia("/bare");
  nvidia.card("0");
  nvidia.card("1");
  const auto report = probe();
  REQUIRE(ids(report) == "0:0 1:1");
  CHECK(report.gpus[0].total == 0);
  CHECK_FALSE((report.gpus[0].lost || report.gpus[0].unified));
}

TEST_CASE("a list of GPU processes that grows while it is read is read whole") {
  Nvidia nvidia;
  nvidia.card("0");
  for (int i = 0; i < 300; ++i) nvidia.hold("GPU-0", nobody + i, 1, strf("linger=1000 after_calls={}", i < 70 ? 0 : 1));
  CHECK(probe().gpus.at(0).processes.size() == 300);
}

TEST_CASE("a GPU's process is known by its ancestor's token, until it dies") {
  const test::TempFolder folder;
  folder.write("job", strf("env -i /bin/sh -c 'echo $$ >{}; exec /bin/sleep 100'; true", folder / "pid"));
  const Group job(strf("{}=abc exec /bin/sh {}", attempt::token_variable, folder / "job"));
  const pid_t pid = pid_in(folder);
  Nvidia nvidia;
  nvidia.card("0");
  nvidia.card("1");
  nvidia.hold("GPU-0", pid, gib);
  nvidia.hold("GPU-1", pid, gib, "linger=1000");
  nvidia.hold("GPU-1", ::getpid(), gib, "kind=graphics");
  REQUIRE(eventually([] { return probe().gpus.at(0).processes.at(0).name == "sleep"; }));
  auto gpus = probe().gpus;
  const auto process = gpus.at(0).processes.at(0);
  CHECK(process.alive);
  CHECK(process.token == "abc");
  const passwd* user = ::getpwuid(::getuid());
  CHECK(process.user == (user != nullptr ? user->pw_name : std::to_string(::getuid())));
  CHECK(gpus.at(1).processes.at(1).token != "abc");

  job.kill();
  REQUIRE(eventually([&] { return !os::find_process(pid); }));
  gpus = probe().gpus;
  CHECK(gpus.at(0).used == 0);
  CHECK(gpus.at(1).used == 2 * gib);
  CHECK_FALSE(gpus.at(1).processes.at(0).alive);
}

TEST_CASE("a lost or forbidden card does not hide the others") {
  const Nvidia nvidia;
  nvidia.card("0", "lost=1");
  nvidia.card("1", "forbidden=1");
  nvidia.card("2", "nvmlDeviceGetHandleByIndex_v2=17");
  nvidia.card("3", "nvmlDeviceGetMemoryInfo_v2=16 nvmlDeviceGetMemoryInfo=16");
  nvidia.card("4", "nvmlDeviceGetName=999 nvmlDeviceGetTotalEccErrors=3 nvmlDeviceGetMigMode=3");
  const auto report = probe();
  CHECK(report.problem.empty());
  REQUIRE(ids(report) == "0:0 3:GPU-3 4:GPU-4");
  CHECK(report.gpus[0].lost);
  CHECK_CONTAINS(report.gpus[0].fault, "off the bus");
  CHECK(report.gpus[1].lost);
  CHECK_CONTAINS(report.gpus[1].fault, "reset");
  CHECK_FALSE(report.gpus[2].lost);
  CHECK(report.gpus[2].total == 16 * gib);
}

TEST_CASE("a card's faults and compute mode are read") {
  const Nvidia nvidia;
  const auto card_with = [&](const std::string& keys) {
    nvidia.card("0", keys);
    return probe().gpus.at(0);
  };
  CHECK(card_with("ecc_errors=2").fault == "2 uncorrected ECC errors");
  CHECK_FALSE(card_with("ecc_errors=2").lost);
  CHECK_CONTAINS(card_with("pages_pending=1").fault, "retired");
  CHECK_CONTAINS(card_with("remap_failed=1").fault, "remapped");
  CHECK(card_with("remap_pending=1").fault.empty());
  CHECK(card_with("compute_mode=3").one_process);
  CHECK(card_with("compute_mode=2").lost);
}

TEST_CASE("MIG instances stand in for their card") {
  Nvidia nvidia;
  nvidia.card("0", "mig=1 ecc_errors=1");
  nvidia.card("0.0", strf("uuid=MIG-a total={}", 5 * gib));
  nvidia.card("0.2", strf("uuid=MIG-b total={} model=2g.10gb", 10 * gib));
  nvidia.card("1", "mig=1");
  nvidia.hold("MIG-b", ::getpid(), gib);
  const auto report = probe();
  REQUIRE(ids(report) == "0:MIG-a 0:MIG-b 1:GPU-1");
  CHECK(report.gpus[0].total == 5 * gib);
  CHECK(report.gpus[0].processes.empty());
  CHECK(report.gpus[1].model == "2g.10gb");
  CHECK(report.gpus[1].used == gib);
  CHECK(report.gpus[1].processes.size() == 1);
  CHECK(report.gpus[1].fault == "1 uncorrected ECC error");
  CHECK(report.gpus[2].lost);
}

TEST_CASE("a GPU with unified memory has the host's") {
  Nvidia nvidia;
  nvidia.card("0", "unified=1");
  nvidia.hold("GPU-0", ::getpid(), 1000, "kind=both");
  nvidia.hold("GPU-0", nobody, 200, "linger=1000");
  const auto card = probe().gpus.at(0);
  CHECK(card.unified);
  CHECK(card.total == os::host_memory());
  CHECK(card.used == 1200);
}

TEST_CASE("a driver that fails, crashes or hangs is a problem until it is mended") {
  const Nvidia nvidia;
  nvidia.card("0");
  const auto problem_with = [&](const std::string& keys, std::chrono::milliseconds patience = 60s) {
    nvidia.driver(keys);
    const auto report = probe(TRAINCTL_PROBE, patience);
    CHECK(report.gpus.empty());
    return report.problem;
  };
  CHECK_CONTAINS(problem_with("init=18"), "Reboot");
  CHECK_CONTAINS(problem_with("init=4"), "/dev/nvidiactl");
  CHECK_CONTAINS(problem_with("nvmlDeviceGetCount_v2=999"), "NVML error 999");
  CHECK_CONTAINS(problem_with("crash=nvmlDeviceGetUUID"), "crashed");
  CHECK_CONTAINS(problem_with("hang=nvmlInit_v2", 200ms), "in time");
  nvidia.driver("");
  CHECK(ids(probe()) == "0:GPU-0");
}

TEST_CASE("a missing NVIDIA driver is a problem only where there is a card for it") {
  const Nvidia nvidia;
  const Root root;
  std::string advice = "Install NVIDIA's driver";
  SECTION("no library") {}
  SECTION("no kernel module") {
    root.install_nvml();
    nvidia.driver("init=9");
    advice = "modprobe";
  }
  root.pci("0000:00:02.0", "0x8086", "0x030000");
  root.pci("0000:01:00.1", "0x10de", "0x040300");
  root.pci("0000:02:00.0", "0x10de", "0x030000");
  root.write("sys/bus/pci/drivers/vfio-pci/0000:02:00.0", "");
  CHECK(root.gpus().serialize() == GpuReport().serialize());
  root.pci("0000:03:00.0", "0x10de", "0x030200");
  CHECK_CONTAINS(root.gpus().problem, advice);
}

TEST_CASE("NVIDIA's GPUs come before AMD's, even while their driver is broken") {
  const Nvidia nvidia;
  const Root root;
  root.amd(1, 16 * gib);
  root.pci("0000:03:00.0", "0x10de", "0x030000");
  CHECK(root.gpus().vendor == "amd");
  root.install_nvml();
  CHECK(root.gpus().vendor == "amd");
  nvidia.card("0");
  CHECK(root.gpus().vendor == "nvidia");
  nvidia.driver("init=18");
  CHECK(root.gpus().gpus.empty());
}

TEST_CASE("AMD cards are read from sysfs in ROCm's order") {
  const Root root;
  root.amd(2, 64 * gib, "18369614221190020847");
  root.amd(9, 32 * gib, "255");
  root.amd(10, 16 * gib);
  root.write(Root::drm(5, "mem_info_vram_total"), "8589934592\n");
  root.write(Root::drm(2, "product_name"), "AMD Instinct MI210\n");
  root.write(Root::drm(2, "ras/umc_err_count"), "ue: 0\nce: 7\n");
  root.write(Root::drm(9, "ras/umc_err_count"), "ue: 2\nce: 0\nde: 0\n");
  root.write(Root::drm(9, "ras/gfx_err_count"), "ue: 1\nce: 0\n");
  root.write(strf("sys/class/kfd/kfd/proc/{}/vram_1002", ::getpid()), "4096\n");
  root.write(strf("sys/class/kfd/kfd/proc/{}/vram_1009", ::getpid()), "0\n");
  root.write("proc/sys/kernel/osrelease", "6.8.0\n");
  const auto report = root.gpus();
  CHECK(report.vendor == "amd");
  CHECK(report.driver == "6.8.0");
  REQUIRE(ids(report) == "0:GPU-feedfacecafebeef 1:GPU-00000000000000ff 2:2");
  const auto& card = report.gpus[0];
  CHECK(card.model == "AMD Instinct MI210");
  CHECK(card.total == 64 * gib);
  CHECK(card.used == 16 * gib);
  CHECK(card.fault.empty());
  REQUIRE(card.processes.size() == 1);
  CHECK(card.processes[0].memory == 4096);
  CHECK(card.processes[0].alive);
  CHECK(report.gpus[1].model == "AMD gfx90a (740f)");
  CHECK(report.gpus[1].fault == "3 uncorrected hardware errors");
  CHECK(report.gpus[1].processes.empty());
  root.write("sys/module/amdgpu/version", "6.10.5\n");
  CHECK(root.gpus().driver == "6.10.5");
}

TEST_CASE("an integrated AMD GPU counts only where there is no card") {
  const Root root;
  root.amd(1, gib / 2);
  root.write(Root::drm(1, "mem_info_gtt_used"), "100\n");
  const auto alone = root.gpus().gpus.at(0);
  CHECK(alone.unified);
  CHECK(alone.total == os::host_memory());
  CHECK(alone.used == (gib / 8) + 100);
  root.pci("0000:03:00.0", "0x10de", "0x030000");
  CHECK_CONTAINS(root.gpus().problem, "NVIDIA");
  root.amd(2, 16 * gib);
  CHECK(ids(root.gpus()) == "1:1");
}

TEST_CASE("AMD cards that a container lacks take no index") {
  const Root root;
  for (const int number : {1, 2, 3}) root.amd(number, number * 8 * gib);
  std::filesystem::remove(root / Root::node(1, "properties"));
  std::filesystem::remove(root / "dev/dri/renderD130");
  const auto report = root.gpus();
  REQUIRE(ids(report) == "0:0");
  CHECK(report.gpus[0].total == 24 * gib);
}

TEST_CASE("the partitions of an AMD card are told apart") {
  const Root root;
  root.amd(1, 24 * gib, "77");
  root.amd(2, 24 * gib, "77");
  std::filesystem::remove_all(root / Root::drm(2, ""));
  root.write(Root::node(2, "mem_banks/0/properties"), strf("heap_type 1\nsize_in_bytes {}\n", 12 * gib));
  root.write(strf("sys/class/kfd/kfd/proc/{}/vram_1002", nobody), "4096\n");
  const auto report = root.gpus();
  REQUIRE(ids(report) == "0:0 1:1");
  CHECK(report.gpus[1].total == 12 * gib);
  CHECK(report.gpus[1].used == 4096);
}

TEST_CASE("the system's version is the kernel's release") {
  CHECK(os::os_version() + "\n" == "Linux " + os::try_read_file("/proc/sys/kernel/osrelease").value_or(""));
}

#endif
