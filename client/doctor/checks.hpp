// What `trainctl doctor` looks at. Each check adds at least one finding, unless it has nothing to do with this set-up.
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
using Findings = std::vector<Finding>;

// trainctl's own files.
void check_folders(const os::Paths& paths, Findings& findings);
void check_disk(const os::Paths& paths, Findings& findings);
/// Also that the programs which settings.yaml calls for are there.
void check_settings(const os::Paths& paths, Findings& findings);
void check_tables(const os::Paths& paths, Findings& findings);
void check_database(const os::Paths& paths, Findings& findings);

// The machine.
void check_shared_memory(Findings& findings);
void check_gpus(Findings& findings);
void check_cgroups(const os::Paths& paths, Findings& findings);
void check_service(const os::Paths& paths, Findings& findings);
void check_papermill(Findings& findings);

}  // namespace trainctl::client::checkup

template <>
inline constexpr auto trainctl::names<trainctl::client::checkup::Level> = spelled("ok", "note", "problem");
