#include "database/schema.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "database/images.h"
#include "database/settings.h"
#include "database/stored_path.h"

namespace tiepoint {
namespace {

// A change to what is stored needs the next number and a migration; see CONTRIBUTING.md.
constexpr int kFormatVersion = 2;

// The union of the layouts of COLMAP 3.8, 3.13 and 4. They read some columns by position. COLMAP 4
// rebuilds pose_priors, in a form that 3.13 cannot open, if it finds "image_id" there in lower
// case.
constexpr const char* kColmapTables = R"(
CREATE TABLE cameras (
  camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,
  width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL);
CREATE TABLE images (
  image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,
  camera_id INTEGER NOT NULL REFERENCES cameras (camera_id),
  prior_qw REAL, prior_qx REAL, prior_qy REAL, prior_qz REAL,
  prior_tx REAL, prior_ty REAL, prior_tz REAL);
CREATE TABLE keypoints (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE descriptors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB, type INTEGER NOT NULL DEFAULT 0);
CREATE TABLE matches (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB);
CREATE TABLE two_view_geometries (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB,
  config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);
CREATE TABLE rigs (
  rig_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, ref_sensor_id INTEGER NOT NULL,
  ref_sensor_type INTEGER NOT NULL);
CREATE UNIQUE INDEX rig_ref_sensor_assignment ON rigs (ref_sensor_id, ref_sensor_type);
CREATE TABLE rig_sensors (
  rig_id INTEGER NOT NULL REFERENCES rigs (rig_id) ON DELETE CASCADE, sensor_id INTEGER NOT NULL,
  sensor_type INTEGER NOT NULL, sensor_from_rig BLOB);
CREATE TABLE frames (
  frame_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
  rig_id INTEGER NOT NULL REFERENCES rigs (rig_id) ON DELETE CASCADE);
CREATE TABLE frame_data (
  frame_id INTEGER NOT NULL REFERENCES frames (frame_id) ON DELETE CASCADE,
  data_id INTEGER NOT NULL, sensor_id INTEGER NOT NULL, sensor_type INTEGER NOT NULL);
CREATE UNIQUE INDEX frame_sensor_assignment ON frame_data (data_id, sensor_type);
CREATE INDEX frame_data_by_frame ON frame_data (frame_id);
CREATE TABLE pose_priors (
  pose_prior_id INTEGER PRIMARY KEY NOT NULL, position BLOB, coordinate_system INTEGER NOT NULL,
  position_covariance BLOB, gravity BLOB, corr_data_id INTEGER, corr_sensor_id INTEGER,
  corr_sensor_type INTEGER, IMAGE_ID INTEGER UNIQUE);
CREATE UNIQUE INDEX pose_prior_data_assignment
  ON pose_priors (corr_data_id, corr_sensor_id, corr_sensor_type);
)";

// Described in docs/database.md.
constexpr const char* kPrivateTables = R"(
CREATE TABLE tiepoint_meta (name TEXT PRIMARY KEY NOT NULL, value) WITHOUT ROWID;
CREATE TABLE tiepoint_options (name TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE tiepoint_recipes (
  recipe_id INTEGER PRIMARY KEY NOT NULL, stage TEXT NOT NULL, revision INTEGER NOT NULL,
  options TEXT NOT NULL);
CREATE TABLE tiepoint_images (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  file_stamp INTEGER NOT NULL, content_hash INTEGER NOT NULL, mask_hash INTEGER NOT NULL,
  masked INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
  camera_name TEXT NOT NULL, exif_focal_px REAL, orientation INTEGER NOT NULL,
  recipe_id INTEGER NOT NULL, pixel_size REAL NOT NULL, keypoints_hash INTEGER NOT NULL,
  descriptors_hash INTEGER NOT NULL, feature_edits INTEGER NOT NULL, camera_edited INTEGER NOT NULL,
  camera_pinned INTEGER NOT NULL);
CREATE TABLE tiepoint_laplacians (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE, signs BLOB);
CREATE TABLE tiepoint_cameras (
  camera_id INTEGER PRIMARY KEY NOT NULL REFERENCES cameras (camera_id) ON DELETE CASCADE,
  identity TEXT NOT NULL, prior_params BLOB, prior_source TEXT NOT NULL, focal_source TEXT NOT NULL,
  recipe_id INTEGER, calibrated_photos BLOB, pairs_hash INTEGER NOT NULL,
  camera_hash INTEGER NOT NULL);
CREATE TABLE tiepoint_pairs (
  pair_id INTEGER PRIMARY KEY NOT NULL, match_recipe_id INTEGER, match_inputs INTEGER,
  verify_recipe_id INTEGER, verify_inputs INTEGER, outcome INTEGER, on_overlay INTEGER,
  coherent INTEGER, inliers INTEGER, guided INTEGER, first_cells INTEGER, second_cells INTEGER);
CREATE TABLE tiepoint_rejected (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB,
  config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB);
CREATE TABLE tiepoint_codebook (
  sample_hash INTEGER NOT NULL, recipe_id INTEGER NOT NULL, images INTEGER NOT NULL, data BLOB);
CREATE TABLE tiepoint_signatures (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  inputs INTEGER NOT NULL, bits BLOB);
CREATE TABLE tiepoint_rounds (
  round INTEGER NOT NULL, part INTEGER NOT NULL, inputs INTEGER NOT NULL, rows INTEGER NOT NULL,
  pairs BLOB);
CREATE TABLE tiepoint_shard (
  stage TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL, work INTEGER NOT NULL,
  finished INTEGER NOT NULL);
CREATE TABLE tiepoint_skipped (name TEXT NOT NULL, cause TEXT NOT NULL);
CREATE TABLE tiepoint_stages (stage TEXT UNIQUE NOT NULL, seconds REAL NOT NULL);
)";

constexpr const char* kTablesOfFormat2 = R"(
CREATE TABLE tiepoint_photos (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  left_out INTEGER NOT NULL, own_masks TEXT, reading_revision INTEGER NOT NULL,
  pixel_hash INTEGER NOT NULL, gps_hash INTEGER NOT NULL, digital_zoom REAL NOT NULL);
CREATE TABLE tiepoint_withheld (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, data BLOB, config INTEGER NOT NULL);
)";

// What another program writes for a pair takes the place of the inliers that were withheld.
constexpr const char* kTriggersOfFormat2 = R"(
CREATE TRIGGER tiepoint_withheld_inserted AFTER INSERT ON two_view_geometries
BEGIN DELETE FROM tiepoint_withheld WHERE pair_id = new.pair_id; END;
CREATE TRIGGER tiepoint_withheld_updated AFTER UPDATE ON two_view_geometries
WHEN old.pair_id != new.pair_id OR old.rows != new.rows OR old.config != new.config
BEGIN DELETE FROM tiepoint_withheld WHERE pair_id = old.pair_id; END;
CREATE TRIGGER tiepoint_withheld_deleted AFTER DELETE ON two_view_geometries
BEGIN DELETE FROM tiepoint_withheld WHERE pair_id = old.pair_id; END;
)";

// What another program's change to a row sets off, so that no run has to read every blob.
constexpr std::string_view kFeaturesEdited =
    "UPDATE tiepoint_images SET feature_edits = feature_edits + 1 WHERE image_id = new.image_id";
constexpr std::string_view kMatchesEdited = R"(
  UPDATE tiepoint_pairs SET match_recipe_id = NULL, match_inputs = NULL, verify_inputs = NULL
  WHERE pair_id = new.pair_id)";
constexpr std::string_view kGeometryEdited = R"(
  UPDATE tiepoint_pairs SET verify_recipe_id = NULL, verify_inputs = NULL, outcome = NULL,
    on_overlay = NULL, coherent = NULL, inliers = NULL, guided = NULL, first_cells = NULL,
    second_cells = NULL WHERE pair_id = new.pair_id;
  DELETE FROM tiepoint_rejected WHERE pair_id = new.pair_id)";
constexpr const char* kCameraTrigger = R"(
CREATE TRIGGER tiepoint_camera_updated AFTER UPDATE ON images WHEN old.camera_id != new.camera_id
BEGIN UPDATE tiepoint_images SET camera_edited = 1 WHERE image_id = new.image_id; END)";
// Or one photo's private rows would vouch for another's features.
constexpr const char* kRenumberingTrigger = R"(
CREATE TRIGGER tiepoint_keypoints_renumbered AFTER UPDATE ON keypoints
WHEN old.image_id != new.image_id BEGIN
  DELETE FROM tiepoint_images WHERE image_id IN (old.image_id, new.image_id);
  DELETE FROM tiepoint_laplacians WHERE image_id IN (old.image_id, new.image_id);
END)";

void CreateTriggers(Connection& db) {
  const auto watch = [&](std::string_view table, std::string_view action,
                         std::string_view more = "") {
    db.Execute(fmt::format(R"(
      CREATE TRIGGER tiepoint_{0}_inserted AFTER INSERT ON {0} BEGIN {1}; END;
      CREATE TRIGGER tiepoint_{0}_updated AFTER UPDATE ON {0}
        WHEN old.rowid != new.rowid OR old.rows != new.rows OR old.cols != new.cols OR
          old.data IS NOT new.data {2}
        BEGIN {1}; END)",
                           table, action, more)
                   .c_str());
  };
  watch("keypoints", kFeaturesEdited);
  watch("descriptors", kFeaturesEdited);
  watch("matches", kMatchesEdited);
  // COLMAP 4 clears the matrices and poses that it takes for unset, which is no edit.
  watch("two_view_geometries", kGeometryEdited, R"(OR old.config != new.config OR
          new.F != ifnull(old.F, '') OR new.E != ifnull(old.E, '') OR new.H != ifnull(old.H, '') OR
          new.qvec != ifnull(old.qvec, '') OR new.tvec != ifnull(old.tvec, ''))");
  db.Execute(kCameraTrigger);
  db.Execute(kRenumberingTrigger);
}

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

std::int64_t RequireKnownFormat(Connection& db) {
  const std::int64_t version =
      db.QueryInteger("SELECT value FROM tiepoint_meta WHERE name = 'format_version'").value_or(0);
  if (version >= 1 && version <= kFormatVersion) return version;
  db.Fail(fmt::format("its format is version {}, and this Tiepoint reads versions 1 to {}{}",
                      version, kFormatVersion,
                      version > kFormatVersion ? "; use a newer Tiepoint" : ""));
}

// A reader gets temporary tables, so that the file stays as it is.
void AddTables(Connection& db, Access access, std::string tables) {
  if (access == Access::kRead) boost::replace_all(tables, "TABLE", "TEMP TABLE");
  db.Execute(tables.c_str());
}

// COLMAP's tables stay as they are, so that the version that made them still opens the file.
void AddPrivateTables(Connection& db, Access access) {
  AddTables(db, access, std::string(kPrivateTables) + kTablesOfFormat2);
  if (access == Access::kRead) return;
  CreateTriggers(db);
  db.Execute(kTriggersOfFormat2);
  db.Run("INSERT INTO tiepoint_meta VALUES ('format_version', ?)", kFormatVersion);
}

// Makes every stored path relative to the folder that the database is in now.
void RewritePaths(Connection& db) {
  WriteOptions(db, ReadOptions(db));
  if (const std::string folder = ReadPhotoFolder(db); !folder.empty()) WritePhotoFolder(db, folder);
  for (const auto& [id, image] : ReadImages(db)) {
    if (image.own_masks) WriteImage(db, id, image);
  }
  SettleAtHome(db);
}

// Format 1 keeps deleted rows in its free space. It has absolute paths in its recipes for
// calibration and the causes of skipped files, besides those that RewritePaths() mends.
void MigrateFromFormat1(Connection& db, Access access) {
  AddTables(db, access, kTablesOfFormat2);
  if (access == Access::kRead)
    db.Execute("CREATE TEMP TABLE tiepoint_skipped AS SELECT * FROM main.tiepoint_skipped");
  db.Execute(R"(UPDATE tiepoint_skipped SET cause = 'its mask cannot be used'
                WHERE cause LIKE 'its mask /%')");
  if (access == Access::kRead) return;
  db.Execute(kTriggersOfFormat2);
  WriteFirstUnlistedImage(db, NextImageId(db));
  db.Execute(R"(UPDATE tiepoint_recipes SET options = '{}' WHERE stage = 'calibration';
                REPLACE INTO tiepoint_meta VALUES ('format_version', 2), ('needs_vacuum', 1))");
}

}  // namespace

void CreateColmapTables(Connection& db) { db.Execute(kColmapTables); }

void FinishMigration(Connection& db) {
  if (!db.HasColumn("tiepoint_meta", "value") ||
      !db.QueryInteger("SELECT 1 FROM tiepoint_meta WHERE name = 'needs_vacuum'")) {
    return;
  }
  db.Execute("VACUUM; DELETE FROM tiepoint_meta WHERE name = 'needs_vacuum'");
}

Connection OpenDatabase(const std::filesystem::path& path, Access access) {
  // Opened for writing even to read, so that SQLite can roll back what a killed run left.
  using Mode = Connection::Mode;
  Connection db(path, access == Access::kCreate      ? Mode::kCreate
                      : access == Access::kImmutable ? Mode::kImmutable
                                                     : Mode::kExisting);
  db.DisableTriggers();
  if (access == Access::kImmutable) access = Access::kRead;
  if (access == Access::kRead) {
    db.Execute("PRAGMA temp_store = MEMORY; BEGIN");
  } else {
    if (!IsWritable(path)) db.Fail("the file or its folder is read-only");
    // Large pages, for blobs of a megabyte. This has no effect on a file that has tables.
    db.Execute("PRAGMA page_size = 65536; PRAGMA locking_mode = EXCLUSIVE");
    // Users pass the file on, so what is deleted is overwritten.
    db.Execute("PRAGMA cache_size = -16384; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE");
  }
  const bool is_empty = !db.QueryInteger("SELECT 1 FROM sqlite_master");
  if (is_empty && access == Access::kCreate) CreateColmapTables(db);
  const bool is_own = db.HasColumn("tiepoint_meta", "value");
  const std::int64_t version = is_own ? RequireKnownFormat(db) : 0;
  RequireColmapTables(db);
  if (version == 1) MigrateFromFormat1(db, access);
  if (!is_own) AddPrivateTables(db, access);
  if (access != Access::kRead && !IsAtHome(db)) RewritePaths(db);
  if (access == Access::kRead) db.Execute("PRAGMA query_only = ON");
  return db;
}

}  // namespace tiepoint
