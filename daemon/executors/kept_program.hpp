#pragma once

#include <string>

#include "os/file.hpp"

namespace trainctl::executors {

/// A helper program as it was installed when the daemon started. It stays usable if an upgrade replaces or removes the
/// file.
class KeptProgram {
 public:
  /// Throws if there is no such file. A copy goes to `spare` if one is ever needed.
  KeptProgram(std::string installed, std::string spare);

  const std::string& path();

  /// A copy beside `spare` that is named after its content, so that it is still the same when a cluster's job starts.
  const std::string& lasting_copy();
  /// What `lasting_copy` last returned.
  [[nodiscard]] const std::string& last_copy() const { return lasting_; }

 private:
  [[nodiscard]] std::string content() const;

  std::string installed_;
  std::string spare_;
  std::string lasting_;
  os::Fd file_;
  std::string identity_;
  bool copied_ = false;
};

}  // namespace trainctl::executors
