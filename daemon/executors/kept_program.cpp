#include "executors/kept_program.hpp"

#include <fcntl.h>

#include "os/paths.hpp"

namespace trainctl::executors {

KeptProgram::KeptProgram(std::string installed, std::string spare)
    : installed_(std::move(installed)),
      spare_(std::move(spare)),
      file_(os::open_file(installed_, O_RDONLY)),
      identity_(os::identity_of(installed_)) {}

const std::string& KeptProgram::path() {
  if (os::identity_of(installed_) == identity_) return installed_;
  if (!copied_ || !os::exists(spare_)) {
    os::replace_file(spare_, content(), 0700);
    copied_ = true;
  }
  return spare_;
}

const std::string& KeptProgram::lasting_copy() {
  if (!lasting_.empty() && os::exists(lasting_)) return lasting_;
  const auto program = content();
  const auto path = spare_ + "-" + os::fingerprint(program);
  // One that is there may be running on a node, which replacing it would crash on NFS.
  if (os::try_read_file(path) != program) os::replace_file(path, program, 0700);
  return lasting_ = path;
}

std::string KeptProgram::content() const {
  return os::read_at(file_.get(), 0, static_cast<std::size_t>(os::file_size(file_.get())));
}

}  // namespace trainctl::executors
