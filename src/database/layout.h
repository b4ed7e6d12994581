#pragma once

// The tables and triggers of today's format.

#include <cstdint>

#include "database/sqlite.h"

namespace tiepoint {

// A change to what is stored needs the next number and a migration; see CONTRIBUTING.md.
constexpr int kFormatVersion = 9;

// Says where new tables go. A reader makes temporary ones, so that the file stays as it is.
enum class TableStorage : std::uint8_t { kFile, kTemporary };

// Creates the union of the tables of every supported COLMAP version.
void CreateColmapTables(Connection& db);

// Creates the private tables that a database of the format `version` lacks. Version 0 stands for a
// database with none of them.
void CreateTablesAddedSinceVersion(Connection& db, std::int64_t version, TableStorage storage);

// Creates the triggers that note another program's edits, in the place of any earlier ones.
void CreateEditTrackingTriggers(Connection& db);

// Catches up on another program's edits if it has made the table of two-view geometry anew, which
// drops that table's triggers. The rows that it wrote there then count as foreign.
void RestoreLostGeometryTriggers(Connection& db);

}  // namespace tiepoint
