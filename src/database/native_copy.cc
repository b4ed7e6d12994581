#include "database/native_copy.h"

#include <fmt/ranges.h>

#include <map>

#include "database/frames.h"
#include "database/layout.h"
#include "database/pairs.h"
#include "database/positions.h"
#include "database/schema.h"

namespace tiepoint {
namespace {

// Each script trims the empty union layout, and fills what is particular to its version.
constexpr const char* kSqlToCopyWithoutRigFrames = R"(
DROP TABLE main.frame_data; DROP TABLE main.frames; DROP TABLE main.rig_sensors; DROP TABLE main.rigs;
DROP TABLE main.pose_priors;
INSERT INTO main.images SELECT image_id, name, camera_id, prior_qw, prior_qx, prior_qy, prior_qz,
  prior_tx, prior_ty, prior_tz FROM source_images;
)";

constexpr const char* kSqlToCopyWithRigFrames = R"(
ALTER TABLE main.images DROP prior_qw; ALTER TABLE main.images DROP prior_qx;
ALTER TABLE main.images DROP prior_qy; ALTER TABLE main.images DROP prior_qz;
ALTER TABLE main.images DROP prior_tx; ALTER TABLE main.images DROP prior_ty;
ALTER TABLE main.images DROP prior_tz;
DROP TABLE main.pose_priors;
INSERT INTO main.images SELECT image_id, name, camera_id FROM source_images;
INSERT INTO main.rigs SELECT rig_id, ref_sensor_id, ref_sensor_type FROM source_rigs;
INSERT INTO main.rig_sensors
  SELECT rig_id, sensor_id, sensor_type, sensor_from_rig FROM source_rig_sensors;
INSERT INTO main.frames SELECT frame_id, rig_id FROM source_frames;
INSERT INTO main.frame_data SELECT frame_id, data_id, sensor_id, sensor_type FROM source_frame_data;
)";

constexpr const char* kSqlToCopyPriorsByImage = R"(
CREATE TABLE main.pose_priors (
  image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images (image_id) ON DELETE CASCADE,
  position BLOB, coordinate_system INTEGER NOT NULL, position_covariance BLOB);
INSERT INTO main.pose_priors SELECT coalesce(IMAGE_ID, corr_data_id), position, coordinate_system,
  position_covariance FROM source_pose_priors WHERE coalesce(corr_sensor_type, 0) = 0;
)";

constexpr const char* kSqlToCopyPriorsBySensor = R"(
CREATE TABLE main.pose_priors (
  pose_prior_id INTEGER PRIMARY KEY NOT NULL, corr_data_id INTEGER NOT NULL,
  corr_sensor_id INTEGER NOT NULL, corr_sensor_type INTEGER NOT NULL, position BLOB,
  position_covariance BLOB, gravity BLOB, coordinate_system INTEGER NOT NULL);
INSERT INTO main.pose_priors SELECT pose_prior_id, images.image_id, camera_id, 0, position,
    position_covariance,
    coalesce(gravity, x'000000000000F87F000000000000F87F000000000000F87F'),  -- Three NaN.
    coordinate_system
  FROM source_pose_priors AS prior
    JOIN source_images AS images ON images.image_id = coalesce(prior.IMAGE_ID, corr_data_id)
  WHERE coalesce(corr_sensor_type, 0) = 0;
INSERT INTO main.descriptors SELECT image_id, rows, cols, data, coalesce(type, iif(cols = 128, 0, -1))
  FROM source_descriptors;
)";

constexpr const char* kSqlToCopyUntypedDescriptors = R"(
ALTER TABLE main.descriptors DROP type;
INSERT INTO main.descriptors SELECT image_id, rows, cols, data FROM source_descriptors;
)";

// This script copies the tables that all versions share. It skips the pairs of deleted images,
// which would stop a mapper.
constexpr const char* kSqlToCopyCommonTables = R"(
INSERT INTO main.cameras
  SELECT camera_id, model, width, height, params, prior_focal_length FROM source_cameras;
INSERT INTO main.keypoints SELECT image_id, rows, cols, data FROM source_keypoints
  WHERE image_id IN (SELECT image_id FROM main.images);
INSERT INTO main.matches SELECT pair_id, rows, cols, data FROM source_matches WHERE {0};
INSERT INTO main.two_view_geometries SELECT pair_id, rows, cols, data, config, F, E, H, qvec, tvec
  FROM source_two_view_geometries WHERE {0};
)";
constexpr const char* kBothImagesExistSqlCondition = R"(
  pair_id / {0} IN (SELECT image_id FROM main.images) AND
  pair_id % {0} IN (SELECT image_id FROM main.images))";

// Shows the source in the union layout, with NULL for the columns and no rows for the tables that
// it lacks. The empty main schema has them all.
void CreateSqlViewsOfSourceDatabase(Connection& db) {
  std::map<std::string, std::vector<std::string>> tables;
  db.ForEach(R"(SELECT tables.name, columns.name FROM main.sqlite_master AS tables,
                  pragma_table_info(tables.name, 'main') AS columns WHERE tables.type = 'table')",
             [&](QueryRow& row) {
               std::vector<std::string>& columns = tables[row.Text()];
               columns.push_back(row.Text());
             });
  for (auto& [table, columns] : tables) {
    const std::string from =
        db.HasTable(table.c_str(), "source") ? "FROM source." + table : "WHERE 0";
    for (std::string& column : columns) {
      if (!db.HasColumn(table.c_str(), column.c_str(), "source")) column.insert(0, "NULL AS ");
    }
    db.Execute(fmt::format("CREATE TEMP VIEW source_{} AS SELECT {} {}", table,
                           fmt::join(columns, ", "), from)
                   .c_str());
  }
}

// Deletes from the copy the images that the source leaves out, with their descriptors, and returns
// their ids.
std::vector<ImageId> DeleteLeftOutImages(Connection& db) {
  std::vector<ImageId> ids;
  if (!db.HasTable("tiepoint_photos", "source")) return ids;
  db.ForEach("SELECT image_id FROM source.tiepoint_photos WHERE left_out",
             [&](QueryRow& row) { ids.push_back(row.Integer()); });
  for (const ImageId id : ids) {
    db.Run("DELETE FROM main.descriptors WHERE image_id = ?", id);
    db.Run("DELETE FROM main.images WHERE image_id = ?", id);
  }
  return ids;
}

// Adds the positions that the source keeps in a form that the copy's layout does not have.
void CopyMissingPositionPriors(const std::filesystem::path& from, Connection& copy) {
  Connection source = OpenDatabase(from, DatabaseAccess::kRead);
  for (const auto& [id, image] : ReadImages(source)) {
    if (!image.left_out && !ReadPosition(copy, id))
      AddPosePrior(copy, id, ReadPosePrior(source, id),
                   image.origin ? image.origin->orientation : 0);
  }
}

}  // namespace

void WriteCopyInColmapLayout(const std::filesystem::path& from, const std::filesystem::path& to,
                             ColmapLayout layout) {
  Connection db(to, Connection::Mode::kCreate);
  db.Execute("PRAGMA page_size = 16384; PRAGMA secure_delete = ON");
  db.Run("ATTACH ? AS source", SqliteFileNameOrUri(from));
  db.Execute("BEGIN");
  CreateColmapTables(db);
  CreateSqlViewsOfSourceDatabase(db);
  db.Execute(layout == ColmapLayout::kVersion3Dot8 ? kSqlToCopyWithoutRigFrames
                                                   : kSqlToCopyWithRigFrames);
  if (layout == ColmapLayout::kVersion3Dot13) db.Execute(kSqlToCopyPriorsByImage);
  db.Execute(layout == ColmapLayout::kVersion4 ? kSqlToCopyPriorsBySensor
                                               : kSqlToCopyUntypedDescriptors);
  const std::vector<ImageId> left_out = DeleteLeftOutImages(db);
  const std::string both_exist =
      fmt::format(fmt::runtime(kBothImagesExistSqlCondition), kPairIdBase);
  db.Execute(fmt::format(fmt::runtime(kSqlToCopyCommonTables), both_exist).c_str());
  // The rest names its tables without a schema, and SQLite would take one that the copy lacks from
  // the source.
  db.Execute("COMMIT; DETACH source; BEGIN");
  for (const ImageId id : left_out) {
    DeletePositionFromColmapTables(db, id);
    DeleteFrame(db, id);
  }
  AddMissingRigFrames(db);
  CopyMissingPositionPriors(from, db);
  db.Execute("COMMIT");
}

}  // namespace tiepoint
