#include "state.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

namespace fake_nvml {
namespace {

namespace fs = std::filesystem;

/// A daemon that the client starts keeps LD_LIBRARY_PATH, and few other variables.
fs::path state_folder() {
  if (const char* folder = std::getenv("FAKE_NVML")) return folder;
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&state_folder), &library);
  return fs::path(library.dli_fname).parent_path();
}

Record read_record(const fs::path& path) {
  Record record;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (const auto at = line.find('='); at != std::string::npos)
      record.values[line.substr(0, at)] = line.substr(at + 1);
  }
  return record;
}

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != ".new") names.insert(entry.path().filename());
  }
  return names;
}

/// A zombie has given its memory back.
bool is_alive(const std::string& pid) {
  std::ifstream file("/proc/" + pid + "/stat");
  std::string stat;
  std::getline(file, stat);
  const auto name_end = stat.rfind(") ");
  return name_end != std::string::npos && stat[name_end + 2] != 'Z' && stat[name_end + 2] != 'X';
}

bool is_held(const Record& allocation, const fs::path& death) {
  std::error_code error;
  if (!fs::exists(death, error)) {
    if (is_alive(allocation.text("pid"))) return true;
    fs::create_directory(death.parent_path(), error);
    if (const int fd = ::open(death.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600); fd >= 0) ::close(fd);
  }
  const std::chrono::duration<double> linger(std::strtod(allocation.text("linger").c_str(), nullptr));
  const auto died = fs::last_write_time(death, error);
  return linger.count() > 0 && !error && fs::file_time_type::clock::now() - died < linger;
}

}  // namespace

std::string Record::text(const std::string& key, const std::string& otherwise) const {
  const auto found = values.find(key);
  return found == values.end() ? otherwise : found->second;
}

std::uint64_t Record::number(const std::string& key) const { return std::strtoull(text(key).c_str(), nullptr, 10); }

void State::load() {
  const auto folder = state_folder();
  driver = read_record(folder / "driver");
  cards.clear();
  listings = 0;
  // Emptied but kept, since callers may hold handles from an earlier nvmlInit.
  for (auto& [name, device] : devices) device = {};
  const auto names = names_in(folder / "cards");
  for (const auto& name : names) devices[name].values = read_record(folder / "cards" / name).values;
  while (names.contains(std::to_string(cards.size()))) cards.push_back(&devices[std::to_string(cards.size())]);
  for (const auto& name : names) {
    const auto dot = name.find('.');
    if (dot == std::string::npos) continue;
    devices[name].is_instance = true;
    devices[name.substr(0, dot)].instances[std::strtoul(&name[dot + 1], nullptr, 10)] = &devices[name];
  }
  for (const auto& name : names_in(folder / "allocations")) {
    const auto allocation = read_record(folder / "allocations" / name);
    if (allocation.values.empty() || !is_held(allocation, folder / "deaths" / name)) continue;
    for (auto& [file, device] : devices) {
      if (device.text("uuid") == allocation.text("card")) device.allocations.push_back(allocation);
    }
  }
}

}  // namespace fake_nvml
