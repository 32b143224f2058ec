#include "launch/watched_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/text.hpp"
#include "os/file.hpp"
#include "os/paths.hpp"

namespace trainctl::launch {
namespace {

namespace fs = std::filesystem;
using Kind = WatchedFile::Kind;

constexpr std::string_view entry_end("\0", 1);

std::string part_of(const std::string& attempt_folder, std::size_t number, std::string_view ending) {
  return strf("{}/{}.{}", watched_folder(attempt_folder), number, ending);
}

/// A file that is there and cannot be read must not be taken for missing, since the user's file would be left wrong.
os::Fd open_if_there(const std::string& path) {
  auto file = os::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file && errno != ENOENT && errno != ENOTDIR) os::throw_errno("read", path);
  return file;
}

std::optional<std::string> read_if_there(const std::string& path) {
  const auto file = open_if_there(path);
  return file ? std::optional(os::read_all(file.get())) : std::nullopt;
}

/// The words of an entry, of which the last is all the rest and may have spaces.
std::vector<std::string_view> words_of(std::string_view entry, std::size_t count) {
  std::vector<std::string_view> words;
  while (words.size() + 1 < count) {
    words.push_back(entry.substr(0, entry.find(' ')));
    entry.remove_prefix(std::min(words.back().size() + 1, entry.size()));
  }
  words.push_back(entry);
  return words;
}

std::vector<WatchedFile> read_list(const std::string& attempt_folder) {
  std::vector<WatchedFile> files;
  const auto list = read_if_there(watched_folder(attempt_folder) + "/list").value_or("");
  for (const auto entry : os::pieces(list, entry_end)) {
    const auto words = words_of(entry, 3);
    const auto part = [&](const char* ending) {
      return read_if_there(part_of(attempt_folder, files.size(), ending)).value_or("");
    };
    auto original = part("original");
    if (auto users = part("users"); !original.empty() && !users.empty()) original = std::move(users);
    files.push_back({named<Kind>(words[0]).value_or(Kind::glob),
                     {std::string(words[2]), std::move(original), part("text"), part("copy")}});
  }
  return files;
}

/// A job may save millions of files, so the notes are read a block at a time.
void for_each_note(const std::string& attempt_folder, const std::function<void(std::string_view)>& visit) {
  const auto file = open_if_there(watched_folder(attempt_folder) + "/notes");
  for (std::string text; file && os::read_some(file.get(), text, mib);) {
    const auto whole = text.rfind('\0') + 1;
    std::ranges::for_each(os::pieces(std::string_view(text).substr(0, whole), entry_end), visit);
    text.erase(0, whole);
  }
}

/// The notes about config files, as `served 0`.
std::set<std::string> events_in(const std::string& attempt_folder) {
  std::set<std::string> events;
  for_each_note(attempt_folder, [&](std::string_view note) {
    if (!note.starts_with("saved ")) events.emplace(note);
  });
  return events;
}

unsigned permissions_of(const std::string& path) { return static_cast<unsigned>(fs::status(path).permissions()); }

/// Replaces the file through any link, whole or not at all, and keeps its permissions.
void rewrite_users_file(const std::string& path, const std::string& text) {
  const auto target = os::resolve_path(path);
  os::replace_file(target, text, permissions_of(target));
  os::sync_path(target);
}

/// Keeps the file's time stamp, which is what shows the checkpoint to be this job's.
void rewrite_state(const std::string& path, const std::string& text) {
  const auto written = fs::last_write_time(path);
  rewrite_users_file(path, text);
  fs::last_write_time(path, written);
}

/// What the job saved into the copy, it meant for the original.
std::optional<std::string> withdraw_copy(const settings::ChangedFile& file) {
  const auto saved = read_if_there(file.copy);
  if (saved && saved != file.text) {
    if (file.original.empty() || read_if_there(file.path) != file.original)
      return strf("it saved its config into the copy {}, which was kept, since {} has changed too", file.copy,
                  file.path);
    rewrite_users_file(file.path, settings::with_users_values(file, *saved));
  }
  ::unlink(file.copy.c_str());
  const auto folder = os::parent_of(file.copy);
  const bool has_own_folder = base_name(file.copy) == base_name(file.path);
  if (has_own_folder && ::rmdir(folder.c_str()) != 0 && errno != ENOENT)
    return strf("what it wrote beside the copy of {} is in {}", file.path, folder);
  return std::nullopt;
}

void take_our_values_out(const settings::ChangedFile& file) {
  const auto saved = read_if_there(file.path).value_or("");
  if (const auto mended = settings::with_users_values(file, saved); mended != saved)
    rewrite_users_file(file.path, mended);
}

/// A job that saves its config again leaves its attempt's values there while it runs, and they are not the user's.
std::string without_values_of(const std::vector<std::string>& attempt_folders, const settings::ChangedFile& file) {
  auto text = file.original;
  for (const auto& folder : attempt_folders) {
    const auto theirs = read_list(folder);
    for (std::size_t number = 0; number < theirs.size(); ++number) {
      const auto& [kind, other] = theirs[number];
      if (kind == Kind::config && other.path == file.path && !other.original.empty() && other.original != text &&
          events_in(folder).contains(strf("wrote {}", number)))
        text = settings::with_users_values(other, text);
    }
  }
  return text;
}

}  // namespace

std::string watched_folder(const std::string& attempt_folder) { return attempt_folder + "/watched"; }

void stage_files(const std::string& attempt_folder, const std::vector<WatchedFile>& files,
                 const std::vector<std::string>& running) {
  if (files.empty()) return;
  const auto folder = watched_folder(attempt_folder);
  fs::remove_all(folder);
  os::make_folders(folder);
  std::string list;
  for (std::size_t number = 0; number < files.size(); ++number) {
    const auto& [kind, file] = files[number];
    list.append(strf("{} {} {}", name_of(kind), file.original.size(), file.path)).append(entry_end);
    if (file.text.empty()) continue;
    os::replace_file(part_of(attempt_folder, number, "original"), file.original);
    os::replace_file(part_of(attempt_folder, number, "text"), file.text);
    if (const auto users = kind == Kind::config ? without_values_of(running, file) : file.original;
        users != file.original)
      os::replace_file(part_of(attempt_folder, number, "users"), users);
    if (!file.copy.empty()) os::replace_file(part_of(attempt_folder, number, "copy"), file.copy);
  }
  // Before anything is written outside the folder, so that all of that can be withdrawn.
  os::replace_file(folder + "/list", list);
  for (const auto& [kind, file] : files) {
    if (kind == Kind::copy) {
      os::make_folders(os::parent_of(file.copy));
      os::replace_file(file.copy, file.text, permissions_of(file.path));
    }
    if (kind == Kind::state_in_place) rewrite_state(file.path, file.text);
  }
}

std::vector<Warning> withdraw_files(const std::string& attempt_folder) {
  const auto files = read_list(attempt_folder);
  const bool has_changes = std::ranges::any_of(files, [](const auto& watched) { return !watched.file.text.empty(); });
  const auto events = has_changes ? events_in(attempt_folder) : std::set<std::string>();
  std::vector<Warning> warnings;
  for (std::size_t number = 0; number < files.size(); ++number) {
    const auto& [kind, file] = files[number];
    const auto saw = [&](const char* event) { return events.contains(strf("{} {}", event, number)); };
    try {
      if (auto problem = kind == Kind::copy ? withdraw_copy(file) : std::nullopt)
        warnings.push_back({"config_saved", std::move(*problem)});
      if (file.original.empty()) continue;
      if (kind == Kind::config && saw("served") && saw("wrote")) take_our_values_out(file);
      if (kind == Kind::state_in_place && read_if_there(file.path) == file.text)
        rewrite_state(file.path, file.original);
      ::unlink(part_of(attempt_folder, number, "original").c_str());
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::too_many_files_open) throw;
      warnings.push_back(
          {"config_saved", strf("{} may still hold the values of this attempt ({}); its text from before is in {}",
                                file.path, error.code().message(), part_of(attempt_folder, number, "original"))});
    }
  }
  return warnings;
}

FileNotes read_file_notes(const std::string& attempt_folder) {
  FileNotes notes;
  for_each_note(attempt_folder, [&](std::string_view note) {
    const auto words = words_of(note, 4);
    if (words[0] != "saved") return;
    notes.saves.stamps.emplace(parse_integer(words[1]).value_or(-1), parse_integer(words[2]).value_or(-1));
    notes.saves.names.emplace(words[3]);
  });
  const auto files = read_list(attempt_folder);
  const auto events = events_in(attempt_folder);
  notes.saves.were_watched = events.contains("watching");
  for (std::size_t number = 0; number < files.size(); ++number) {
    const auto& [kind, file] = files[number];
    if (kind != Kind::config) continue;
    auto& use = notes.configs;
    const auto saw = [&](const char* event) {
      return events.contains(strf("{} {}", event, number)) && !events.contains(strf("escaped {}", number));
    };
    (saw("opened") ? use.opened : use.unopened).push_back(file.path);
    if (!file.text.empty() && !saw("served")) use.missed.push_back(file.path);
  }
  return notes;
}

}  // namespace trainctl::launch
