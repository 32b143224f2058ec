#include "workspace/outputs.hpp"

#include <algorithm>
#include <filesystem>

#include "model/text.hpp"
#include "platform/file.hpp"
#include "platform/glob.hpp"

namespace trainctl::workspace {
namespace {

constexpr std::int64_t second = 1'000'000'000;

bool changed_since(const std::string& path, std::int64_t since) {
  const auto time = platform::change_time(path);
  // Some file systems keep whole seconds, or every other one.
  return time && *time + (*time % second == 0 ? 2 * second : 0) >= since;
}

bool was_written(const std::string& path, std::int64_t since) {
  if (!platform::is_folder(path)) return changed_since(path, since);
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    if (!platform::is_folder(entry->path()) && changed_since(entry->path(), since)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> find_missing_output(const std::string& workdir, const std::vector<std::string>& expected,
                                               std::int64_t since) {
  for (const auto& pattern : expected) {
    const auto paths =
        pattern.starts_with('/') ? platform::expand("", pattern.substr(1)) : platform::expand(workdir, pattern);
    if (std::ranges::any_of(paths, [&](const auto& path) { return was_written(path, since); })) continue;
    const bool exists = std::ranges::any_of(paths, platform::exists);
    return strf("{} {}", pattern, exists ? "is there, but this job wrote nothing to it" : "does not exist");
  }
  return std::nullopt;
}

}  // namespace trainctl::workspace
