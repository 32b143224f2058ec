#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "os/file.hpp"

namespace trainctl::supervisor {

/// Room on the state disk that is kept back, so that the job which has filled it can still be cancelled and cleaned.
class Reserve {
 public:
  explicit Reserve(std::string path) : path_(std::move(path)) { restore(); }

  /// Returns whether there was any.
  [[nodiscard]] bool spend() const { return ::unlink(path_.c_str()) == 0; }

  void restore() const {
    const auto file = os::try_open(path_, O_WRONLY | O_CREAT | O_EXCL);
    if (file && os::write_all(file.get(), std::string(size, 'r')) < size) ::unlink(path_.c_str());
  }

 private:
  static constexpr std::size_t size = std::size_t{128} * 1024;

  std::string path_;
};

}  // namespace trainctl::supervisor
