#include "jobfile/tables.hpp"

#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "jobfile/encoding.hpp"
#include "jobfile/yaml.hpp"

namespace trainctl::jobfile {

void noting_problems(const std::string& source, std::vector<std::string>& problems,
                     const std::function<void()>& action) {
  try {
    action();
  } catch (const Invalid& error) {
    problems.push_back(strf("{}: {}", place(source, error.line()), error.what()));
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }
}

void read_folder(const std::string& folder, std::vector<std::string>& problems,
                 const std::function<void(const std::string&, const Node&)>& read) {
  std::set<std::string> paths;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const auto kind = lower(entry.path().extension().string());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (kind == ".yaml" || kind == ".yml" || kind == ".json")) paths.insert(entry.path().string());
  }
  for (const auto& path : paths) {
    noting_problems(path, problems, [&] { read(path, parse_yaml(read_document(path).value_or(""))); });
  }
}

}  // namespace trainctl::jobfile
