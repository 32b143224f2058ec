#pragma once

#include <map>
#include <string>

#include "store/database.hpp"

namespace trainctl::store {

/// For each version of the schema, the script that leads to it from the version before. Never edit a released entry.
using Migrations = std::map<std::int64_t, std::string>;
const Migrations& migrations();

/// The schema's version. Throws, having changed nothing, if it is later than `steps` reach.
std::int64_t check_version(Database& database, const Migrations& steps);

/// Whether the database has the tables and columns that its version should. SQLite does not notice damage to a name or
/// to the version. A later version is given the benefit of the doubt.
bool has_its_schema(Database& database, const Migrations& steps);

/// Runs the steps that the database has not had, each in a transaction with its version number.
void migrate(Database& database, const Migrations& steps);

}  // namespace trainctl::store
