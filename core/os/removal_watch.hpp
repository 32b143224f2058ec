#pragma once

#include <string>

#include "os/file.hpp"

namespace trainctl::os {

/// Tells, without polling, that a folder may have been moved or have lost one of its files.
class RemovalWatch {
 public:
  explicit RemovalWatch(const std::string& folder);

  /// Readable after a move or a removal. Negative where the system has no watch to give.
  [[nodiscard]] int fd() const { return events_.get(); }
  /// Makes fd() wait for the next move or removal.
  void rearm() const;

 private:
  Fd events_;
  Fd folder_;
};

}  // namespace trainctl::os
