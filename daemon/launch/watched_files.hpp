// How a changed config file reaches one attempt, and what the start-up hook saw of the attempt's files. Each call may
// block on a slow disk.
//
// The folder `watched/` in the attempt's folder has:
//   list        entries of `KIND SIZE PATH`, each ended by NUL and numbered from 0
//   N.text      the changed text of entry N
//   N.original  the text that entry N had, until the attempt's changes have been withdrawn
//   N.users     that text without the values of another attempt that had saved it, if there were any
//   N.copy      the path of entry N's copy
//   notes       what the hook appends, each ended by NUL: `watching`, `saved SIZE TIME NAME`, and `opened N`,
//               `served N`, `wrote N`, `appended N` or `escaped N`, which says that a reader may miss the changed text
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "job/job.hpp"
#include "settings/document.hpp"

namespace trainctl::launch {

struct WatchedFile {
  enum class Kind : std::uint8_t {
    config,          ///< The hook notes reads of this file, and hands over any changed text.
    copy,            ///< A config file that the command names a copy of.
    state,           ///< A file of the job's own checkpoint, whose changed text the hook hands over.
    state_in_place,  ///< A `state` that the hook cannot reach: the file is changed until the attempt ends.
    glob,            ///< The hook notes the checkpoints that the job saves under this glob.
  };

  Kind kind = Kind::config;
  settings::ChangedFile file;  ///< With only a path for a glob, and with no `text` for a file that stays as it is.

  [[nodiscard]] bool needs_hook() const { return kind != Kind::copy && kind != Kind::state_in_place; }
};

std::string watched_folder(const std::string& attempt_folder);

/// Writes the folder and the copies, before the attempt starts. `running` are the folders of other jobs' attempts.
/// Throws std::system_error.
void stage_files(const std::string& attempt_folder, const std::vector<WatchedFile>& files,
                 const std::vector<std::string>& running = {});

/// Once the attempt has ended: removes the copies, and takes trainctl's values out of a config file that the job saved
/// again. Returns what could not be put right. Doing it again does nothing.
std::vector<Warning> withdraw_files(const std::string& attempt_folder);

/// The checkpoints' files that the hook saw the job finish.
struct Saves {
  std::set<std::pair<std::int64_t, std::int64_t>> stamps;  ///< Each file's size, and when it was written.
  std::set<std::string> names;
  bool were_watched = false;  ///< The hook was loaded.
};

struct FileNotes {
  ConfigUse configs;
  Saves saves;
};

FileNotes read_file_notes(const std::string& attempt_folder);

}  // namespace trainctl::launch

template <>
inline constexpr auto trainctl::names<trainctl::launch::WatchedFile::Kind> =
    spelled("config", "copy", "state", "state_in_place", "glob");
