#include "launch/job_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "launch/watched_files.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"

namespace trainctl::launch {
namespace {

namespace fs = std::filesystem;

/// Removes what is below `path` and is not to be kept, without following any link. Returns whether all of it went.
bool remove_all_but(const fs::path& path, const std::set<std::string>& kept) {
  if (kept.contains(path)) return false;
  bool is_empty = true;
  if (fs::is_directory(fs::symlink_status(path))) {
    for (const auto& name : os::list_folder(path)) is_empty = remove_all_but(path / name, kept) && is_empty;
  }
  if (is_empty) fs::remove(path);
  return is_empty;
}

}  // namespace

std::vector<std::string> stranded_files(const std::string& attempt_folder) {
  const auto root = attempt_folder + "/files";
  if (!os::is_folder(root)) return {};
  // The list of the config files' copies was written just after them.
  const auto list = os::try_read_file(root + ".copies").value_or("");
  const auto copies = os::pieces(list, std::string_view("\0", 1));
  const auto copied = os::last_write(root + ".copies");
  std::vector<std::string> stranded;
  // This throws where a folder cannot be read, so that nothing in it is taken for trainctl's own.
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (fs::is_directory(entry.symlink_status())) continue;
    const auto original = entry.path().string().substr(root.size());
    std::error_code no_link;
    const bool is_our_link = fs::read_symlink(root + original, no_link) == original;
    const bool is_our_copy = std::ranges::count(copies, original) > 0 && os::last_write(root + original) <= copied;
    if (!is_our_link && !is_our_copy) stranded.push_back(root + original);
  }
  return stranded;
}

std::vector<std::string> remove_job_folder(const std::string& folder) {
  std::set<std::string> kept;
  std::vector<std::string> holders;
  if (!os::exists(folder)) return {};
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string attempt = entry.path();
    withdraw_files(attempt);  // For an attempt that was never examined.
    const auto stranded = stranded_files(attempt);
    kept.insert(stranded.begin(), stranded.end());
    if (!stranded.empty()) holders.push_back(attempt + "/files");
  }
  remove_all_but(folder, kept);
  return holders;
}

}  // namespace trainctl::launch
