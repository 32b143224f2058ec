#include "os/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "os/file.hpp"

namespace trainctl::os {
namespace {

std::vector<Process> all_processes() {
  std::vector<Process> processes;
  for (const pid_t pid : all_pids()) {
    if (const auto process = find_process(pid)) processes.push_back(*process);
  }
  return processes;
}

/// `found` and its descendants, without this process.
std::vector<pid_t> with_descendants(std::set<pid_t> found, const std::vector<Process>& processes) {
  for (std::size_t before = 0; before != found.size();) {
    before = found.size();
    for (const auto& process : processes) {
      if (found.contains(process.parent)) found.insert(process.pid);
    }
  }
  found.erase(::getpid());
  return {found.begin(), found.end()};
}

bool carries(pid_t pid, const std::string& tag) {
  const auto environment = environment_of(pid);
  return std::ranges::count(pieces(environment, std::string_view("\0", 1)), tag) > 0;
}

}  // namespace

std::vector<pid_t> marked_processes(const JobMarks& marks) {
  const auto processes = all_processes();
  std::set<pid_t> found;
  // The leader's pid may have been reused, so the session counts only if one of its members is known to be the job's.
  bool session_is_ours = false;
  for (const auto& process : processes) {
    const bool is_leader = process.pid == marks.leader && process.start == marks.leader_start;
    if (is_leader || (process.start >= marks.leader_start && carries(process.pid, marks.tag))) {
      found.insert(process.pid);
      session_is_ours = session_is_ours || (marks.leader > 0 && process.session == marks.leader);
    }
  }
  for (const auto& process : processes) {
    if (session_is_ours && process.session == marks.leader) found.insert(process.pid);
  }
  return with_descendants(std::move(found), processes);
}

std::vector<pid_t> own_descendants() {
  const auto is_supervisor = [](pid_t pid) { return carries(pid, supervisor_tag); };
  auto found = children_of(::getpid());
  if (!found) {
    auto processes = all_processes();
    std::erase_if(processes,
                  [&](const Process& process) { return process.parent == ::getpid() && is_supervisor(process.pid); });
    return with_descendants({::getpid()}, processes);
  }
  std::erase_if(*found, is_supervisor);
  for (std::size_t i = 0; i < found->size(); ++i) {
    if (const auto children = children_of((*found)[i])) found->insert(found->end(), children->begin(), children->end());
  }
  // A process that changes parents during the walk can be seen twice.
  const std::set<pid_t> unique(found->begin(), found->end());
  return {unique.begin(), unique.end()};
}

std::optional<std::string> find_program(const std::string& name, const std::string& search_path,
                                        const std::string& folder) {
  const auto in_folder = [&](const std::string& path) { return path.starts_with('/') ? path : folder + "/" + path; };
  if (name.find('/') != std::string::npos) {
    return exists(in_folder(name)) ? std::optional(in_folder(name)) : std::nullopt;
  }
  for (const auto& entry : split(search_path.empty() ? "/usr/local/bin:/usr/bin:/bin" : search_path, ':')) {
    auto candidate = in_folder(entry).append("/").append(name);
    if (::access(candidate.c_str(), X_OK) == 0 && !is_folder(candidate)) return candidate;
  }
  return std::nullopt;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace trainctl::os
