// Catch2 v2 (Debian 12) or v3 (Homebrew), and what several tests need.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>
#include <string_view>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "base/text.hpp"
#include "os/file.hpp"

#define CHECK_CONTAINS(text, part)          \
  do {                                      \
    const std::string whole(text);          \
    INFO(whole);                            \
    CHECK(trainctl::contains(whole, part)); \
  } while (false)

namespace trainctl::test {

/// The message of what `action` throws.
template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

class TempFolder {
 public:
  TempFolder() : path_((std::filesystem::temp_directory_path() / "trainctl-test-XXXXXX").string()) {
    if (::mkdtemp(path_.data()) == nullptr) os::throw_errno("create", path_);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return strf("{}/{}", path_, name); }

  void write(std::string_view name, std::string_view content, unsigned mode = 0600) const {
    os::make_folders(os::parent_of(*this / name));
    os::replace_file(*this / name, content, mode);
  }
  [[nodiscard]] std::string read(std::string_view name) const { return os::try_read_file(*this / name).value_or(""); }

 private:
  std::string path_;
};

}  // namespace trainctl::test
