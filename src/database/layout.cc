#include "database/layout.h"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "database/published_geometry.h"

namespace tiepoint {
namespace {

// These tables are the union of the layouts of COLMAP 3.8, 3.13 and 4. They read some columns by
// position. COLMAP 4 rebuilds pose_priors, in a form that 3.13 cannot open, if it finds "image_id"
// there in lower case.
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

// The private tables are described in docs/database.md.
constexpr const char* kTablesSinceFormat1 = R"(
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

constexpr const char* kTablesSinceFormat2 = R"(
CREATE TABLE tiepoint_photos (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  left_out INTEGER NOT NULL, own_masks TEXT, reading_revision INTEGER NOT NULL,
  pixel_hash INTEGER NOT NULL, gps_hash INTEGER NOT NULL, digital_zoom REAL NOT NULL);
)";

// The inliers come last in these rows, so that the other columns can be read without them.
constexpr const char* kTablesSinceFormat3 = R"(
CREATE TABLE tiepoint_verified (
  pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL, config INTEGER NOT NULL,
  F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB, models BLOB, data BLOB);
CREATE TABLE tiepoint_guided (
  pair_id INTEGER PRIMARY KEY NOT NULL, recipe_id INTEGER NOT NULL, inputs INTEGER NOT NULL,
  rows INTEGER NOT NULL, config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB,
  data BLOB);
)";

constexpr const char* kTablesSinceFormat4 = R"(
CREATE TABLE tiepoint_selections (
  pair_id INTEGER PRIMARY KEY NOT NULL, inliers_hash INTEGER NOT NULL,
  saved_verified BLOB, saved_guided BLOB);
)";

constexpr const char* kTablesSinceFormat5 = R"(
CREATE TABLE tiepoint_model (
  inputs INTEGER NOT NULL, version INTEGER NOT NULL, uncoloured_images INTEGER NOT NULL);
CREATE TABLE tiepoint_model_pieces (
  piece INTEGER PRIMARY KEY NOT NULL, latitude REAL, longitude REAL, altitude REAL);
CREATE TABLE tiepoint_model_cameras (
  piece INTEGER NOT NULL, camera_id INTEGER NOT NULL, params BLOB, UNIQUE (piece, camera_id));
CREATE TABLE tiepoint_model_images (
  image_id INTEGER UNIQUE NOT NULL, piece INTEGER, qvec BLOB, tvec BLOB, gps_residual BLOB,
  unplaced_reason INTEGER, UNIQUE (piece, image_id));
CREATE TABLE tiepoint_model_points (
  piece INTEGER NOT NULL, part INTEGER NOT NULL, positions BLOB, errors BLOB, colours BLOB,
  track_ends BLOB, observations BLOB, UNIQUE (piece, part));
CREATE TABLE tiepoint_model_files (
  version INTEGER NOT NULL, name TEXT NOT NULL, content_hash INTEGER NOT NULL);
)";

constexpr const char* kTablesSinceFormat6 = R"(
CREATE TABLE tiepoint_listed_photos (name TEXT PRIMARY KEY NOT NULL) WITHOUT ROWID;
CREATE TABLE tiepoint_known_poses (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  qvec BLOB, tvec BLOB, model INTEGER, width INTEGER, height INTEGER, params BLOB);
CREATE TABLE tiepoint_model_frames (piece INTEGER PRIMARY KEY NOT NULL, source INTEGER NOT NULL);
)";

constexpr const char* kTablesSinceFormat7 = R"(
CREATE TABLE tiepoint_disputed (pair_id INTEGER PRIMARY KEY NOT NULL);
CREATE TABLE tiepoint_pair_lists (
  list TEXT NOT NULL, pair_id INTEGER NOT NULL, PRIMARY KEY (list, pair_id)) WITHOUT ROWID;
CREATE TABLE tiepoint_backgrounds (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  keypoints_hash INTEGER NOT NULL, flags BLOB);
)";

// Format 8 changed only what an option may hold.
constexpr const char* kTablesSinceFormat8 = "";

constexpr const char* kTablesSinceFormat9 = R"(
CREATE TABLE tiepoint_xmp (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  projection INTEGER NOT NULL, position_std BLOB, gravity BLOB);
CREATE TABLE tiepoint_own_cameras (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  model INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB);
CREATE TABLE tiepoint_rigs (rig_id INTEGER PRIMARY KEY NOT NULL, rig_hash INTEGER NOT NULL);
)";

constexpr std::array<const char*, kFormatVersion> kTablesAddedByFormat{
    kTablesSinceFormat1, kTablesSinceFormat2, kTablesSinceFormat3,
    kTablesSinceFormat4, kTablesSinceFormat5, kTablesSinceFormat6,
    kTablesSinceFormat7, kTablesSinceFormat8, kTablesSinceFormat9};

// Triggers run these statements when another program writes a row, so that no job has to read
// every blob to find such edits.
constexpr std::string_view kSqlToCountFeatureEdit =
    "UPDATE tiepoint_images SET feature_edits = feature_edits + 1 WHERE image_id = new.image_id";
constexpr std::string_view kSqlToClearMatchProvenance = R"(
  UPDATE tiepoint_pairs SET match_recipe_id = NULL, match_inputs = NULL, verify_inputs = NULL
  WHERE pair_id = new.pair_id)";

constexpr const char* kCameraReassignmentTriggerSql = R"(
CREATE TRIGGER tiepoint_camera_updated AFTER UPDATE ON images WHEN old.camera_id != new.camera_id
BEGIN UPDATE tiepoint_images SET camera_edited = 1 WHERE image_id = new.image_id; END)";

// Features that get another image id lose their private rows, which would otherwise describe
// another photo's features.
constexpr const char* kImageIdChangeTriggerSql = R"(
CREATE TRIGGER tiepoint_keypoints_renumbered AFTER UPDATE ON keypoints
WHEN old.image_id != new.image_id BEGIN
  DELETE FROM tiepoint_images WHERE image_id IN (old.image_id, new.image_id);
  DELETE FROM tiepoint_laplacians WHERE image_id IN (old.image_id, new.image_id);
END)";

// This condition tells that an update has changed a row's id or its array.
constexpr std::string_view kArrayChangedSqlCondition =
    R"(old.rowid != new.rowid OR old.rows != new.rows OR old.cols != new.cols OR
          old.data IS NOT new.data)";

// This condition tells that an update has changed a pair's geometry. The matrices of a row without
// inliers do not count, so that a script which edits all poses costs no withheld pair its inliers.
// Nor does it count that COLMAP 4 clears the matrices and poses that it takes for unset.
constexpr std::string_view kGeometryChangedSqlCondition = R"(
  old.rowid != new.rowid OR old.rows != new.rows OR old.config != new.config OR new.rows > 0 AND (
    old.cols != new.cols OR old.data IS NOT new.data OR
    new.F != ifnull(old.F, '') OR new.E != ifnull(old.E, '') OR new.H != ifnull(old.H, '') OR
    new.qvec != ifnull(old.qvec, '') OR new.tvec != ifnull(old.tvec, '')))";

// This lists the pairs that have lost their published row, or that have no selection although their
// published inliers are not their verified ones.
constexpr const char* kListReplacedGeometrySql = R"(
CREATE TEMP TABLE replaced_pairs AS SELECT pair_id FROM tiepoint_pairs
  LEFT JOIN two_view_geometries AS published USING (pair_id)
  LEFT JOIN tiepoint_verified AS verified USING (pair_id)
  LEFT JOIN tiepoint_guided AS guided USING (pair_id)
WHERE published.rows IS NULL OR published.rows > 0 AND
  pair_id NOT IN (SELECT pair_id FROM tiepoint_selections) AND (
  published.rows IS NOT verified.rows + ifnull(guided.rows, 0) OR
  substr(published.data, 1, length(verified.data)) != verified.data))";

// Creates triggers that run `action` when a row of the table is inserted or its array is changed.
void CreateArrayEditTriggers(Connection& db, std::string_view table, std::string_view action) {
  db.Execute(fmt::format(R"(
      CREATE TRIGGER tiepoint_{0}_inserted AFTER INSERT ON {0} BEGIN {1}; END;
      CREATE TRIGGER tiepoint_{0}_updated AFTER UPDATE ON {0}
        WHEN {2}
        BEGIN {1}; END)",
                         table, action, kArrayChangedSqlCondition)
                 .c_str());
}

// Returns the statements that drop Tiepoint's own geometry for the pairs in `pair_ids`. The inliers
// behind a selection are saved for RestoreInliersOfEditedPairs().
std::string SqlToDeleteOwnGeometry(std::string_view pair_ids) {
  return fmt::format(R"(
  UPDATE tiepoint_selections SET
    saved_verified = (SELECT data FROM tiepoint_verified WHERE pair_id = tiepoint_selections.pair_id),
    saved_guided = (SELECT data FROM tiepoint_guided WHERE pair_id = tiepoint_selections.pair_id)
    WHERE pair_id IN ({0}) AND saved_verified IS NULL;
  DELETE FROM tiepoint_meta WHERE name = 'publish_digest';
  UPDATE tiepoint_pairs SET verify_recipe_id = NULL, verify_inputs = NULL, outcome = NULL,
    on_overlay = NULL, coherent = NULL, inliers = NULL, guided = NULL, first_cells = NULL,
    second_cells = NULL WHERE pair_id IN ({0});
  DELETE FROM tiepoint_disputed WHERE pair_id IN ({0});
  DELETE FROM tiepoint_verified WHERE pair_id IN ({0});
  DELETE FROM tiepoint_guided WHERE pair_id IN ({0}))",
                     pair_ids);
}

// Whatever another program writes or deletes for a pair takes the place of Tiepoint's geometry.
void CreateGeometryEditTriggers(Connection& db) {
  db.Execute(fmt::format(R"(
      CREATE TRIGGER tiepoint_geometry_inserted AFTER INSERT ON two_view_geometries BEGIN {}; END;
      CREATE TRIGGER tiepoint_geometry_deleted AFTER DELETE ON two_view_geometries BEGIN {}; END;
      CREATE TRIGGER tiepoint_geometry_updated AFTER UPDATE ON two_view_geometries
        WHEN {}
        BEGIN {}; END)",
                         SqlToDeleteOwnGeometry("new.pair_id"),
                         SqlToDeleteOwnGeometry("old.pair_id"), kGeometryChangedSqlCondition,
                         SqlToDeleteOwnGeometry("old.pair_id, new.pair_id"))
                 .c_str());
}

void DropTriggers(Connection& db) {
  std::string statements;
  db.ForEach(R"(SELECT printf('DROP TRIGGER "%w";', name) FROM sqlite_master
                WHERE type = 'trigger' AND name GLOB 'tiepoint_*')",
             [&](QueryRow& row) { statements += row.Text(); });
  db.Execute(statements.c_str());
}

}  // namespace

void CreateColmapTables(Connection& db) { db.Execute(kColmapTables); }

void CreateTablesAddedSinceVersion(Connection& db, std::int64_t version, TableStorage storage) {
  for (std::string tables : std::span(kTablesAddedByFormat).subspan(version)) {
    if (storage == TableStorage::kTemporary) boost::replace_all(tables, "TABLE", "TEMP TABLE");
    db.Execute(tables.c_str());
  }
}

void CreateEditTrackingTriggers(Connection& db) {
  DropTriggers(db);
  CreateArrayEditTriggers(db, "keypoints", kSqlToCountFeatureEdit);
  CreateArrayEditTriggers(db, "descriptors", kSqlToCountFeatureEdit);
  CreateArrayEditTriggers(db, "matches", kSqlToClearMatchProvenance);
  CreateGeometryEditTriggers(db);
  db.Execute(kCameraReassignmentTriggerSql);
  db.Execute(kImageIdChangeTriggerSql);
}

void RestoreLostGeometryTriggers(Connection& db) {
  if (db.QueryInteger("SELECT 1 FROM sqlite_master WHERE name = 'tiepoint_geometry_inserted'"))
    return;
  db.Execute(kListReplacedGeometrySql);
  for (const ImagePair pair : FindPairsWithChangedSelection(db))
    db.Run("INSERT INTO temp.replaced_pairs VALUES (?)", pair.Id());
  db.Execute(SqlToDeleteOwnGeometry("SELECT pair_id FROM temp.replaced_pairs").c_str());
  db.Execute("DROP TABLE temp.replaced_pairs");
  CreateEditTrackingTriggers(db);
}

}  // namespace tiepoint
