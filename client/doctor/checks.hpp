// What `trainctl doctor` looks at. Each check adds at least one finding, unless the check does not apply here.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "os/paths.hpp"

namespace trainctl::client::checkup {

enum class Level : std::uint8_t {
  ok,
  note,     ///< Something optional is absent, or trouble may come.
  problem,  ///< Something is broken.
};

struct Finding {
  std::string name;
  Level level = Level::ok;
  std::string detail;
  std::string fix;  ///< Empty only where all is well.
};

/// Collects the findings. Each is named after the `subject` of the moment.
struct Checkup {
  os::Paths paths;
  std::string subject;
  std::vector<Finding> findings;

  void add(Level level, const std::string& detail, const std::string& fix) {
    findings.push_back({subject, level, detail, fix});
  }
  void ok(const std::string& detail) { add(Level::ok, detail, ""); }
  void note(const std::string& detail, const std::string& fix) { add(Level::note, detail, fix); }
  void problem(const std::string& detail, const std::string& fix) { add(Level::problem, detail, fix); }
};

// trainctl's own files.
void check_folders(Checkup& checkup);
void check_disk(Checkup& checkup);
/// Also checks that the programs which settings.yaml calls for are there.
void check_settings(Checkup& checkup);
void check_tables(Checkup& checkup);
void check_database(Checkup& checkup);

// The machine.
void check_shared_memory(Checkup& checkup);
void check_gpus(Checkup& checkup);
void check_cgroups(Checkup& checkup);
void check_service(Checkup& checkup);
void check_papermill(Checkup& checkup);

}  // namespace trainctl::client::checkup

template <>
inline constexpr auto trainctl::names<trainctl::client::checkup::Level> = spelled("ok", "note", "problem");
