#include "workspace/mirror.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/paths.hpp"

namespace trainctl::workspace {
namespace {

namespace fs = std::filesystem;

/// In a folder with more entries, only those that a copy mentions get a link.
constexpr std::size_t most_links = 5000;

/// Beside the mirror, the paths of the originals that it has copies of, and links to.
std::string copies_of(const std::string& root) { return root + ".copies"; }
std::string links_of(const std::string& root) { return root + ".links"; }

std::set<std::string> paths_in(const std::string& list) {
  const auto text = platform::try_read_file(list).value_or("");
  const auto paths = platform::pieces(text, std::string_view("\0", 1));
  return {paths.begin(), paths.end()};
}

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

bool is_real_folder(const fs::path& path) {
  std::error_code none;
  return fs::is_directory(fs::symlink_status(path, none));
}

void sync_tree(const std::string& path) {
  if (fs::is_symlink(path)) return;
  for (const auto& name : platform::list_folder(path)) sync_tree(path_from(path, name));
  platform::sync_path(path);
}

/// Whole or not at all. On another disk, the copy is synced before its source goes.
bool move_out(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error != std::errc::cross_device_link) return !error;
  const auto draft = strf("{}/.trainctl-{}", platform::parent_of(to), platform::fingerprint(from));
  try {
    fs::remove_all(draft);
    fs::copy(from, draft, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    sync_tree(draft);
    fs::rename(draft, to);
    platform::sync_path(platform::parent_of(to));
  } catch (const std::system_error&) {
    fs::remove_all(draft, error);
    return false;
  }
  fs::remove_all(from, error);
  return true;
}

/// A folder is merged with one that is there, as when two jobs have both made `runs`.
void move_back(const std::string& path, const std::string& original, bool may_replace,
               std::vector<std::string>& stranded) {
  const auto are_folders = [&] { return is_real_folder(path) && platform::is_folder(original); };
  if (!are_folders() && (may_replace || !platform::exists(original)) && move_out(path, original)) return;
  // Asked again, since another job's folder may just have arrived.
  if (!are_folders()) {
    stranded.push_back(path);
    return;
  }
  for (const auto& name : platform::list_folder(path))
    move_back(path_from(path, name), path_from(original, name), may_replace, stranded);
  ::rmdir(path.c_str());
}

/// A job that renames a link means to rename the file. So the file takes the link's new place, and goes back under
/// that name, before anything is written over its old one.
void follow_renamed_links(const std::string& root, const std::set<std::string>& linked) {
  std::map<std::string, std::string> renamed;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root, error), end; !error && entry != end; entry.increment(error)) {
    std::error_code no_link;
    const std::string original = fs::read_symlink(entry->path(), no_link);
    // A cancelled attempt's mirror may be rebuilt meanwhile, so a link that was in its place and is gone proves
    // nothing.
    if (!linked.contains(original) || entry->path() == root + original) continue;
    if (fs::read_symlink(root + original, no_link) != original) renamed.emplace(original, entry->path());
  }
  for (const auto& [original, link] : renamed) {
    ::unlink(link.c_str());
    move_out(original, link);
  }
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
  platform::replace_file(copies_of(root), manifest);
  std::string links;
  for (const auto& folder : folders_above(files)) {
    const auto names = platform::list_folder(folder + "/");
    for (const auto& name : names) {
      const auto mentions = [&](const auto& copy) { return contains(copy.second, name); };
      if (names.size() > most_links && std::ranges::none_of(copies, mentions)) continue;
      const auto original = strf("{}/{}", folder, name);
      if (::symlink(original.c_str(), (root + original).c_str()) == 0) {
        links += original + '\0';
      } else if (errno != EEXIST) {
        platform::throw_errno("create", root + original);
      }
    }
  }
  platform::replace_file(links_of(root), links);
}

std::vector<std::string> dissolve_mirror(const std::string& root) {
  const auto files = paths_in(copies_of(root));
  if (files.empty()) return {};
  const auto folders = folders_above(files);
  const auto linked = paths_in(links_of(root));
  follow_renamed_links(root, linked);
  // What is gone from here on was not renamed, should this be cut short and done again.
  ::unlink(links_of(root).c_str());
  std::vector<std::string> stranded;
  for (const auto& folder : folders) {
    for (const auto& name : platform::list_folder(root + folder)) {
      const auto original = strf("{}/{}", folder, name);
      const auto path = root + original;
      std::error_code no_link;
      if (files.contains(original) || folders.contains(original)) continue;
      if (fs::read_symlink(path, no_link) == original) {
        ::unlink(path.c_str());
      } else {
        // The job could not see an original that had no link, and so did not mean to replace it.
        move_back(path, original, linked.contains(original), stranded);
      }
    }
  }
  return stranded;
}

}  // namespace trainctl::workspace
