#include "launch/executed_copy.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "os/file.hpp"
#include "workspace/notebook.hpp"

namespace trainctl::launch {
namespace {

std::string record_of_claim(const std::string& attempt_folder) { return attempt_folder + "/executed-copy"; }

/// Creates a folder and its parents, with the permissions that the job itself would have given them.
void make_users_folders(const std::string& path, const Submitter& submitter) {
  if (os::exists(path)) return;
  make_users_folders(os::parent_of(path), submitter);
  const auto mask = parse_integer(value_in(submitter.traits, "umask")).value_or(077);
  if (::mkdir(path.c_str(), 0700) == 0) ::chmod(path.c_str(), static_cast<mode_t>(0777 & ~mask));
}

}  // namespace

std::string claim_executed_copy(const Spec& spec, const Submitter& submitter, JobId job,
                                const std::string& attempt_folder) {
  auto wanted = workspace::output_of(spec, job);
  if (wanted == workspace::output_of(spec, job + 1)) return wanted;
  if (auto claimed = os::try_read_file(record_of_claim(attempt_folder))) return std::move(*claimed);

  os::make_folders(attempt_folder);
  const auto folder = os::parent_of(wanted);
  make_users_folders(folder, submitter);
  const auto extension = base_name(wanted).substr(stem(wanted).size());
  for (int number = 1;; ++number) {
    auto path = number == 1 ? wanted : strf("{}/{}-{}{}", folder, stem(wanted), number, extension);
    const auto file = os::try_open(path, O_WRONLY | O_CREAT | O_EXCL);
    if (!file && errno == EEXIST) continue;
    // Where nothing can be written, the attempt fails with that reason.
    if (!file) return path;
    os::write_all(file.get(), os::try_read_file(workspace::copy_of(spec)).value_or(""));
    os::replace_file(record_of_claim(attempt_folder), path);
    return path;
  }
}

void release_unused_claim(const Spec& spec, const std::string& attempt_folder) {
  const auto claimed = os::try_read_file(record_of_claim(attempt_folder));
  const auto submitted = claimed ? os::try_read_file(workspace::copy_of(spec)) : std::nullopt;
  if (claimed && submitted && os::try_read_plain_file(*claimed, submitted->size() + 1) == submitted)
    ::unlink(claimed->c_str());
}

}  // namespace trainctl::launch
