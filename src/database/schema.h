#pragma once

#include <cstdint>
#include <filesystem>

#include "database/sqlite.h"

namespace tiepoint {

enum class Access : std::uint8_t {
  kRead,
  kImmutable,  // Reads without a lock, so nothing may change the file. Refuses a pending log.
  kExtend,     // Locks out all others until the connection closes, and begins a transaction.
  kCreate,     // The same, but a missing or empty file becomes a new database.
};

// Throws, with the file untouched, unless it is a database that this version can use. One that
// COLMAP made gains the private tables, and keeps its own layout. One of an earlier format is
// migrated, in memory alone if it is only read.
Connection OpenDatabase(const std::filesystem::path& path, Access access);

// Rewrites a migrated file without the deleted rows in its free space. No transaction may be open.
void FinishMigration(Connection& db);

// The union of the layouts of every supported COLMAP version.
void CreateColmapTables(Connection& db);

}  // namespace tiepoint
