#pragma once

#include <string>
#include <vector>

#include "store/database.hpp"

namespace trainctl::store {

/// The n-th script takes the schema from version n to n+1. Append to the list; never edit a released entry.
const std::vector<std::string>& migrations();

/// The schema's version. Throws, having changed nothing, if it is later than `steps` reach.
std::size_t check_version(Database& database, const std::vector<std::string>& steps);

/// Whether it has the tables and columns that its version should. SQLite does not notice damage to a name or to the
/// version. A later version is given the benefit of the doubt.
bool has_its_schema(Database& database, const std::vector<std::string>& steps);

/// Runs the steps that the database has not had, each in a transaction with its version number.
void migrate(Database& database, const std::vector<std::string>& steps);

}  // namespace trainctl::store
