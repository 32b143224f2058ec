// The user's service manager: systemd, or launchd on macOS.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "client/service/definition.hpp"
#include "os/paths.hpp"

namespace trainctl::client::service {

/// What the manager says of the service.
struct State {
  std::string unreachable;  ///< Why the manager cannot be asked; empty if it answered.
  bool enabled = false;     ///< It starts with the manager.
  bool failed = false;
  pid_t pid = 0;  ///< 0 if it is not running.
};

/// Whose daemon the installed file runs.
enum class Installed : std::uint8_t { no, yes, for_other_folders, by_hand };

class Manager {
 public:
  Manager() = default;
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  virtual ~Manager() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// Where the unit or the agent belongs.
  [[nodiscard]] virtual std::string file() const = 0;
  [[nodiscard]] virtual std::string text_of(const Definition& definition) const = 0;
  /// Where to read why the service failed.
  [[nodiscard]] virtual std::string log_hint() const = 0;
  [[nodiscard]] virtual State state() const = 0;

  /// Reads the file, enables the service, and starts it anew. Throws Error.
  virtual void activate() const = 0;
  /// Stops and disables the service, and removes the file. Throws Error.
  virtual void remove() const = 0;
  /// Returns whether the manager did so, or found it running.
  [[nodiscard]] virtual bool start() const = 0;

  /// Reads the file, and does not ask the manager.
  [[nodiscard]] Installed installed(const os::Paths& paths) const;
};

const Manager& systemd();
const Manager& launchd();
const Manager& native_manager();

/// Has the manager start the daemon of these folders, and waits for that. False if it has no such service, or fails.
bool start_if_installed(const os::Paths& paths);

/// What to tell a user whose service will end at the last logout; empty if it will not, or nothing can change that.
std::string logout_advice();

}  // namespace trainctl::client::service
