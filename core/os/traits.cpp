#include "os/traits.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/file.hpp"
#include "os/system.hpp"

namespace trainctl::os {
namespace {

using Resource = decltype(RLIMIT_AS);

constexpr auto limits = std::to_array<std::pair<const char*, Resource>>({
    {"ulimit -c", RLIMIT_CORE},
    {"ulimit -d", RLIMIT_DATA},
    {"ulimit -f", RLIMIT_FSIZE},
    {"ulimit -l", RLIMIT_MEMLOCK},
    {"ulimit -m", RLIMIT_RSS},
    {"ulimit -n", RLIMIT_NOFILE},
    {"ulimit -s", RLIMIT_STACK},
    {"ulimit -t", RLIMIT_CPU},
    {"ulimit -u", RLIMIT_NPROC},
    {"ulimit -v", RLIMIT_AS},
});

/// -1 stands for no limit.
std::int64_t from_limit(rlim_t value) { return value == RLIM_INFINITY ? -1 : static_cast<std::int64_t>(value); }
rlim_t to_limit(std::int64_t value) { return value < 0 ? RLIM_INFINITY : static_cast<rlim_t>(value); }

/// Sets the limit, or the nearest below the present ceiling. Returns whether the soft limit is as wanted.
bool set_limit(Resource resource, rlimit wanted) {
  if (::setrlimit(resource, &wanted) == 0) return true;
  rlimit present{};
  ::getrlimit(resource, &present);
  const rlimit nearest{std::min(wanted.rlim_cur, present.rlim_max), std::min(wanted.rlim_max, present.rlim_max)};
  return ::setrlimit(resource, &nearest) == 0 && nearest.rlim_cur == wanted.rlim_cur;
}

bool apply_trait(const std::string& name, const std::vector<std::int64_t>& values) {
  if (name == "cpus") return set_cpu_affinity(std::vector<int>(values.begin(), values.end()));
  if (name == "nice" && values.size() == 1) return ::setpriority(PRIO_PROCESS, 0, static_cast<int>(values[0])) == 0;
  if (name == "umask" && values.size() == 1) {
    ::umask(static_cast<mode_t>(values[0]));
    return true;
  }
  for (const auto& [limit, resource] : limits) {
    if (name == limit && values.size() == 2) return set_limit(resource, {to_limit(values[0]), to_limit(values[1])});
  }
  return false;
}

}  // namespace

Traits capture_traits() {
  Traits traits;
  const mode_t mask = ::umask(0);
  ::umask(mask);
  traits["umask"] = std::to_string(mask);
  traits["nice"] = std::to_string(::getpriority(PRIO_PROCESS, 0));
  for (const int cpu : cpu_affinity()) traits["cpus"] += std::to_string(cpu) + " ";
  for (const auto& [name, resource] : limits) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
      traits[name] = std::to_string(from_limit(limit.rlim_cur)) + " " + std::to_string(from_limit(limit.rlim_max));
    }
  }
  return traits;
}

std::vector<std::string> apply_traits(const Traits& traits) {
  std::vector<std::string> unmatched;
  for (const auto& [name, text] : traits) {
    std::vector<std::int64_t> values;
    for (const auto word : pieces(text, " ")) values.push_back(to_number(word).value_or(0));
    if (!apply_trait(name, values)) unmatched.push_back(name);
  }
  return unmatched;
}

void lift_limits() {
  for (const Resource resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC}) {
    set_limit(resource, {RLIM_INFINITY, RLIM_INFINITY});
  }
  // macOS refuses more than 10240 descriptors, whatever the hard limit says.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    set_limit(RLIMIT_NOFILE, {std::max<rlim_t>(files.rlim_cur, 10240), std::max<rlim_t>(files.rlim_max, 10240)});
  }
}

void reset_signals() {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace trainctl::os
