// Opens the database, whatever state it is in.
#pragma once

#include <string>
#include <vector>

#include "store/database.hpp"

namespace trainctl::store {

/// Returns the database locked and migrated. It will give no id that has a folder in the jobs/ beside it.
///
/// A damaged file is moved to PATH.damaged-TIME with its write-ahead log, a new file gets the readable rows, and
/// `repair` says so. Only the pages that a start needs are checked; damage elsewhere is marked when it is met, and
/// dealt with here the next time. Throws, changing nothing, if the file is of a newer version or there is no room.
Database open_database(const std::string& path, std::string& repair);

/// The paths of the damaged files that were set aside, newest first.
std::vector<std::string> set_aside_beside(const std::string& path);

}  // namespace trainctl::store
