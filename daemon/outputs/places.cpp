#include "outputs/places.hpp"

#include <algorithm>
#include <map>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"
#include "os/paths.hpp"

namespace trainctl::outputs {
namespace {

/// More files than this in one folder are named by the folder.
constexpr std::size_t most_loose_files = 3;

using Paths = std::set<std::string>;

std::string extension_of(const std::string& path) { return lower(base_name(path).substr(stem(path).size())); }

bool is_named_as_checkpoint(const std::string& path) {
  return mentions_any(base_name(path),
                      {"model", "best", "ckpt", "checkpoint", "weight", "last", "state", "epoch", "param"});
}

/// Names the fewest places that cover the paths, without naming a folder that runs share.
class Grouper {
 public:
  Grouper(std::string workdir, Paths made) : workdir_(std::move(workdir)), made_(std::move(made)) {}

  void group(const std::string& folder, const Paths& paths, std::vector<std::string>& places) const {
    std::vector<std::string> files;
    std::map<std::string, Paths> subfolders;
    for (const auto& path : paths) {
      if (path == folder) continue;
      const auto child = path.substr(0, path.find('/', folder.size() + 1));
      if (child == path && !os::is_folder(path)) {
        files.push_back(path);
      } else {
        subfolders[child].insert(path);
      }
    }
    const auto known = files.size() + subfolders.size();
    const bool is_own = made_.contains(folder) && (!files.empty() || known != 1);
    const bool is_filled = known > most_loose_files && (!files.empty() || os::list_folder(folder).size() == known);
    if (!is_within(workdir_, folder) && (is_own || is_filled || known == 0)) {
      const auto is_shown = [](const std::string& name) { return !name.starts_with('.'); };
      if (known > 0 || std::ranges::any_of(os::list_folder(folder), is_shown)) places.push_back(folder);
      return;
    }
    places.insert(places.end(), files.begin(), files.end());
    for (const auto& [subfolder, below] : subfolders) group(subfolder, below, places);
  }

 private:
  std::string workdir_;
  Paths made_;
};

}  // namespace

bool looks_like_checkpoint(const std::string& path) {
  const auto name = lower(base_name(path));
  const auto extension = extension_of(path);
  if (contains(name, "tfevents") ||
      is_listed(
          extension,
          " .log .csv .tsv .jsonl .png .jpg .jpeg .gif .svg .pdf .wav .mp3 .mp4 .html .yaml .yml .toml .py .ipynb "
          ".sh .md .lock .wandb .out .err .arrow .parquet .tmp .pid .so .o .db "))
    return false;
  return (!extension.empty() && extension != ".json" && extension != ".txt") || is_named_as_checkpoint(path);
}

bool is_tracker_file(const std::string& path) { return contains(path, "tfevents") || contains(path, "/wandb/"); }

bool is_incidental(const std::string& path, const std::string& workdir, const launch::Step& step) {
  const auto below = is_within(path, workdir) ? path.substr(workdir.size()) : path;
  const bool is_temporary =
      below == path &&
      std::ranges::any_of(
          std::array{"/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/folders", "/dev"},
          [&](const char* folder) { return is_within(path, folder) && !is_within(workdir, folder); });
  const bool is_scratch = mentions_any(below, {"-packages/", "/torchinductor_", "/torchelastic_", "/pymp-"}) ||
                          (below == path ? contains(path, "/.")
                                         : base_name(path).starts_with('.') ||
                                               mentions_any(below, {"/.git/", "/.cache/", "/.venv/", "/.hydra/",
                                                                    "/.trainctl-", "_cache/", "/.ipy", "/wandb"}));
  if (!is_temporary && !is_scratch) return false;
  return base_name(path).starts_with('.') || std::ranges::none_of(step.arguments, [&](const std::string& word) {
           const auto value = value_in_word(word);
           return value.size() > 4 && contains(path, value);
         });
}

std::vector<std::string> places_of(const std::vector<launch::Step>& steps, const Job& job) {
  const auto root = os::resolve_path(job.workdir);
  const auto first = std::ranges::find_if(steps, &launch::Step::is_training);
  Paths paths;
  Paths made;
  std::for_each(first == steps.end() ? steps.begin() : first, steps.end(), [&](const launch::Step& step) {
    made.insert(step.made.begin(), step.made.end());
    for (const auto* list : {&step.written, &step.made}) {
      for (const auto& path : *list) {
        if (!is_incidental(path, root, step) && os::exists(path)) paths.insert(path);
      }
    }
  });
  // The first job of a sweep makes the folder that all its jobs write into.
  const auto has_value = [&](const std::string& path) {
    return std::ranges::any_of(job.sweep,
                               [&](const auto& value) { return contains(path_below(root, path), value.second); });
  };
  for (const auto& path : paths) {
    if (has_value(path) && !has_value(os::parent_of(path))) made.erase(os::parent_of(path));
  }
  std::vector<std::string> places;
  Grouper(root, std::move(made)).group("", paths, places);
  Paths with_checkpoints;
  for (auto path : paths) {
    if (!looks_like_checkpoint(path) || os::is_folder(path)) continue;
    for (; path != "/"; path = os::parent_of(path)) with_checkpoints.insert(path);
  }
  std::ranges::stable_partition(places, [&](const std::string& place) { return with_checkpoints.contains(place); });
  places.resize(std::min(places.size(), most_places));
  return places;
}

std::set<std::string> checkpoints_of(const std::vector<launch::Step>& steps, const std::string& workdir,
                                     bool has_trained) {
  const auto root = os::resolve_path(workdir);
  Paths found;
  for (const auto& step : steps) {
    // A step that was killed could not tell what it had printed.
    const bool was_cut_off = !step.has_ended_well && step.last_output.empty() && !step.has_optimizer;
    const bool is_sure = step.has_trained || (was_cut_off && (has_trained || step.is_training));
    if (!is_sure && (step.has_ended_well || step.has_optimizer)) continue;
    Paths files;
    for (const auto& path : step.counts_updates ? step.written_in_training : step.written_whole) {
      if (is_incidental(path, root, step)) continue;
      for (auto& file : os::stamps_of(path)) {
        if (looks_like_checkpoint(file.path) && (is_sure || is_named_as_checkpoint(file.path))) found.insert(file.path);
        if (is_listed(extension_of(file.path), " .json .yaml .txt ") && file.size < 32 * mib)
          files.insert(std::move(file.path));
      }
    }
    Paths folders;
    for (const auto& path : found) folders.insert(os::parent_of(path));
    std::ranges::copy_if(files, std::inserter(found, found.end()), [&](const std::string& path) {
      return os::parent_of(path) != root && folders.contains(os::parent_of(path));
    });
  }
  return found;
}

}  // namespace trainctl::outputs
