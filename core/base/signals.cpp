#include "base/signals.hpp"

#include <array>
#include <csignal>
#include <utility>

#include "base/text.hpp"

namespace trainctl {
namespace {

constexpr auto signals = std::to_array<std::pair<std::string_view, int>>({
    {"HUP", SIGHUP},
    {"INT", SIGINT},
    {"QUIT", SIGQUIT},
    {"ILL", SIGILL},
    {"TRAP", SIGTRAP},
    {"ABRT", SIGABRT},
    {"BUS", SIGBUS},
    {"FPE", SIGFPE},
    {"KILL", SIGKILL},
    {"USR1", SIGUSR1},
    {"SEGV", SIGSEGV},
    {"USR2", SIGUSR2},
    {"PIPE", SIGPIPE},
    {"ALRM", SIGALRM},
    {"TERM", SIGTERM},
    {"XCPU", SIGXCPU},
    {"XFSZ", SIGXFSZ},
});

}  // namespace

std::optional<int> parse_signal(std::string_view text) {
  std::string wanted = upper(trim(text));
  if (const auto number = parse_integer(wanted)) {
    return *number >= 1 && *number <= 64 ? std::optional(static_cast<int>(*number)) : std::nullopt;
  }
  if (wanted.starts_with("SIG")) wanted.erase(0, 3);
  for (const auto& [name, number] : signals) {
    if (name == wanted) return number;
  }
  return std::nullopt;
}

std::string signal_name(int signal) {
  for (const auto& [name, number] : signals) {
    if (number == signal) return strf("SIG{}", name);
  }
  return strf("signal {}", signal);
}

}  // namespace trainctl
