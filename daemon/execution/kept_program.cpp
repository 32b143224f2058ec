#include "execution/kept_program.hpp"

#include <fcntl.h>

#include "platform/paths.hpp"

namespace trainctl::execution {

KeptProgram::KeptProgram(std::string installed, std::string spare)
    : installed_(std::move(installed)),
      spare_(std::move(spare)),
      file_(platform::open_file(installed_, O_RDONLY)),
      identity_(platform::identity_of(installed_)) {}

const std::string& KeptProgram::path() {
  if (platform::identity_of(installed_) == identity_) return installed_;
  if (!copied_ || !platform::exists(spare_)) {
    platform::replace_file(spare_, content(), 0700);
    copied_ = true;
  }
  return spare_;
}

const std::string& KeptProgram::lasting_copy() {
  if (!lasting_.empty() && platform::exists(lasting_)) return lasting_;
  const auto program = content();
  const auto path = spare_ + "-" + platform::fingerprint(program);
  // One that is there may be running on a node, which replacing it would crash on NFS.
  if (platform::try_read_file(path) != program) platform::replace_file(path, program, 0700);
  return lasting_ = path;
}

std::string KeptProgram::content() const {
  return platform::read_at(file_.get(), 0, static_cast<std::size_t>(platform::file_size(file_.get())));
}

}  // namespace trainctl::execution
