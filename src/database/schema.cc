#include "database/schema.h"

#include <fmt/format.h>

#include "database/images.h"
#include "database/meta.h"
#include "database/migration.h"
#include "database/published_geometry.h"
#include "database/settings.h"
#include "database/stored_path.h"

namespace tiepoint {
namespace {

void RequireColmapTables(const Connection& db) {
  for (const auto& [table, column] : {std::pair("cameras", "prior_focal_length"),
                                      {"images", "camera_id"},
                                      {"keypoints", "data"},
                                      {"descriptors", "data"},
                                      {"matches", "data"},
                                      {"two_view_geometries", "tvec"}}) {
    if (db.HasColumn(table, column)) continue;
    db.Fail(fmt::format("not a database of Tiepoint, or of COLMAP 3.8 or later: it has no {}.{}",
                        table, column));
  }
}

// Returns the format's version, and throws if this release cannot read it.
std::int64_t ReadSupportedFormatVersion(Connection& db) {
  const std::int64_t version = ReadMetaInteger(db, "format_version").value_or(0);
  if (version >= 1 && version <= kFormatVersion) return version;
  db.Fail(fmt::format("its format is version {}, and this Tiepoint reads versions 1 to {}{}",
                      version, kFormatVersion,
                      version > kFormatVersion ? "; use a newer Tiepoint" : ""));
}

// Adds Tiepoint's tables to a new database, or to one that COLMAP made. COLMAP's tables stay as
// they are, so that the version that made them still opens the file.
void AddTiepointTables(Connection& db, TableStorage storage) {
  CreateTablesAddedSinceVersion(db, 0, storage);
  if (storage == TableStorage::kTemporary) return;
  CreateEditTrackingTriggers(db);
  db.Run("INSERT INTO tiepoint_meta VALUES ('format_version', ?)", kFormatVersion);
}

// Makes every stored path relative to the folder that the database is in now.
void RebaseStoredPathsOnCurrentFolder(Connection& db) {
  WriteOptions(db, ReadOptions(db));
  if (const std::string folder = ReadPhotoFolder(db); !folder.empty()) WritePhotoFolder(db, folder);
  for (const auto& [id, image] : ReadImages(db)) {
    if (image.mask_path_override) WriteImage(db, id, image);
  }
  MarkStoredPathsRelativeToCurrentFolder(db);
}

// Even a reader opens the file for writing, so that SQLite can roll back what a killed job left.
Connection::Mode ConnectionModeFor(DatabaseAccess access) {
  if (access == DatabaseAccess::kCreate) return Connection::Mode::kCreate;
  return access == DatabaseAccess::kImmutable ? Connection::Mode::kImmutable
                                              : Connection::Mode::kExisting;
}

}  // namespace

Connection OpenDatabase(const std::filesystem::path& path, DatabaseAccess access) {
  Connection db(path, ConnectionModeFor(access));
  db.DisableTriggers();
  const bool only_reads = access == DatabaseAccess::kRead || access == DatabaseAccess::kImmutable;
  if (only_reads) {
    db.Execute("PRAGMA temp_store = MEMORY; BEGIN");
  } else {
    if (!IsWritable(path)) db.Fail("the file or its folder is read-only");
    // Larger pages would suit the features, but a pair's row costs the rewriting of its whole page.
    // The size has no effect on a file that has tables.
    db.Execute("PRAGMA page_size = 16384; PRAGMA locking_mode = EXCLUSIVE");
    // Users pass the file on, so what is deleted is overwritten.
    db.Execute("PRAGMA cache_size = -16384; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE");
  }
  const bool is_empty = !db.QueryInteger("SELECT 1 FROM sqlite_master");
  if (is_empty && access == DatabaseAccess::kCreate) CreateColmapTables(db);
  const std::int64_t version =
      db.HasColumn("tiepoint_meta", "value") ? ReadSupportedFormatVersion(db) : 0;
  RequireColmapTables(db);
  const TableStorage storage = only_reads ? TableStorage::kTemporary : TableStorage::kFile;
  if (version == 0) {
    AddTiepointTables(db, storage);
  } else if (version < kFormatVersion) {
    MigrateToCurrentFormat(db, version, storage);
  }
  if (only_reads) {
    db.Execute("PRAGMA query_only = ON");
    return db;
  }
  RestoreLostGeometryTriggers(db);
  RestoreInliersOfEditedPairs(db);
  if (!AreStoredPathsRelativeToCurrentFolder(db)) RebaseStoredPathsOnCurrentFolder(db);
  return db;
}

}  // namespace tiepoint
