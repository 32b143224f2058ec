// A job's notebook: its paths, its cells, and the copy that is made at submission.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"
#include "settings/notebook.hpp"

namespace trainctl::workspace {

/// In the `env` of a stored job: the path of its copy.
inline constexpr const char* notebook_copy_variable = "TRAINCTL_NOTEBOOK";

/// The path of the job's own copy, or of the original until the copy is made.
std::string copy_of(const Spec& spec);

/// What a job that is being submitted would run, without the outputs of earlier runs. That is the original, or for the
/// retry of a job whose original has gone, that job's copy. Throws Error(bad_file) for what is no notebook.
std::string notebook_to_submit(const Spec& spec);

/// The cells that run, from the file that `copy_of` names. None if that file cannot be read.
settings::Cells cells_of(const Spec& spec);

/// Where the executed copy goes, unless that name is taken (see daemon/launch/executed_copy.hpp). Touches no file.
std::string output_of(const Spec& spec, JobId job);
/// Makes the notebook's paths plain, and ends an `output` that is a folder with a slash.
void settle_paths(Notebook& notebook);
/// Throws Error(bad_file) if `output` is the original, or if several jobs of a sweep would write it.
void check_output(const Spec& spec);

/// A notebook on disk, for as long as its jobs have no ids.
class NotebookDraft {
 public:
  NotebookDraft(const std::string& folder, const std::string& text);
  NotebookDraft(const NotebookDraft&) = delete;
  NotebookDraft& operator=(const NotebookDraft&) = delete;
  ~NotebookDraft();

  /// Removes the drafts that a daemon left when it died.
  static void discard_all(const std::string& folder);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Gives each of these neighbouring folders a copy that survives a crash, and returns their paths.
  [[nodiscard]] std::vector<std::string> copy_into(const std::vector<std::string>& folders) const;

 private:
  std::string path_;
};

}  // namespace trainctl::workspace
