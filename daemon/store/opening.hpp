// Opens the database, whatever state it is in.
#pragma once

#include <string>
#include <vector>

#include "store/database.hpp"

namespace trainctl::store {

/// Locked and migrated. No id will be one that has a folder in jobs/, beside it.
///
/// A damaged one is moved to PATH.damaged-TIME with its write-ahead log, a new one gets the rows that can be read, and
/// `repair` says so. Only the pages that a start needs are checked; damage elsewhere is marked when it is met, and
/// dealt with here the next time. Throws, leaving it as it is, if it is of a newer version or there is no room.
Database open_database(const std::string& path, std::string& repair);

/// The paths of those that were set aside, newest first.
std::vector<std::string> set_aside_beside(const std::string& path);

}  // namespace trainctl::store
