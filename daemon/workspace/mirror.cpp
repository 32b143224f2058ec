#include "workspace/mirror.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "model/text.hpp"
#include "platform/file.hpp"

namespace trainctl::workspace {
namespace {

namespace fs = std::filesystem;

/// In a folder with more entries, only those that a copy mentions get a link.
constexpr std::size_t most_links = 5000;

std::string manifest_of(const std::string& root) { return root + ".list"; }

/// Every folder above these files, with "" for the root.
std::set<std::string> folders_above(const std::set<std::string>& files) {
  std::set<std::string> folders;
  for (const auto& file : files) {
    for (auto slash = file.find('/'); slash != std::string::npos; slash = file.find('/', slash + 1)) {
      folders.insert(file.substr(0, slash));
    }
  }
  return folders;
}

bool move_out(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return true;
  // Another disk, or a folder that has to be merged.
  fs::copy(from, to,
           fs::copy_options::recursive | fs::copy_options::overwrite_existing | fs::copy_options::copy_symlinks, error);
  if (!error) fs::remove_all(from, error);
  return !error;
}

}  // namespace

void build_mirror(const std::string& root, const std::map<std::string, std::string>& copies) {
  if (copies.empty()) return;
  fs::remove_all(root);
  std::set<std::string> files;
  std::string manifest;
  for (const auto& [path, text] : copies) {
    files.insert(path);
    manifest += path + '\0';
    platform::make_folders(platform::parent_of(root + path));
    platform::replace_file(root + path, text);
  }
  platform::replace_file(manifest_of(root), manifest);
  for (const auto& folder : folders_above(files)) {
    const auto names = platform::list_folder(folder + "/");
    for (const auto& name : names) {
      const auto mentions = [&](const auto& copy) { return contains(copy.second, name); };
      if (names.size() > most_links && std::ranges::none_of(copies, mentions)) continue;
      const auto original = strf("{}/{}", folder, name);
      if (::symlink(original.c_str(), (root + original).c_str()) != 0 && errno != EEXIST) {
        platform::throw_errno("create", root + original);
      }
    }
  }
}

std::vector<std::string> dissolve_mirror(const std::string& root) {
  const auto listed = split(platform::try_read_file(manifest_of(root)).value_or(""), '\0');
  const std::set<std::string> files(listed.begin(), listed.end());
  const auto folders = folders_above(files);
  std::vector<std::string> stranded;
  for (const auto& folder : folders) {
    for (const auto& name : platform::list_folder(root + folder)) {
      const auto original = strf("{}/{}", folder, name);
      const auto path = root + original;
      std::error_code no_link;
      if (files.contains(original) || folders.contains(original)) continue;
      if (fs::read_symlink(path, no_link) == original) {
        ::unlink(path.c_str());
      } else if (!move_out(path, original)) {
        stranded.push_back(path);
      }
    }
  }
  return stranded;
}

}  // namespace trainctl::workspace
