#include "database/images.h"

#include <array>
#include <limits>

namespace tiepoint {
namespace {

void WriteFrame(Connection& db, ImageId image, CameraId camera) {
  const auto rig = db.QueryInteger(
      "SELECT rig_id FROM rigs WHERE ref_sensor_id = ? AND ref_sensor_type = 0", camera);
  const auto frame = db.QueryInteger(
      "SELECT frame_id FROM frame_data WHERE data_id = ? AND sensor_type = 0", image);
  // Without a rig of its own, the camera is part of one that another program set up.
  if (!rig) return;
  db.Run("REPLACE INTO frames (frame_id, rig_id) VALUES (?, ?)", frame, rig);
  db.Run(R"(REPLACE INTO frame_data (frame_id, data_id, sensor_id, sensor_type)
            VALUES (last_insert_rowid(), ?, ?, 0))",
         image, camera);
}

// Which way is down in the stored pixels. COLMAP reads NULL as zeros, so unknown must be NaN.
std::array<double, 3> Gravity(std::int64_t orientation) {
  constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  switch (orientation) {
    case 1:
      return {0, 1, 0};
    case 3:
      return {0, -1, 0};
    case 6:
      return {1, 0, 0};
    case 8:
      return {-1, 0, 0};
    default:
      return {kUnknown, kUnknown, kUnknown};
  }
}

}  // namespace

std::map<ImageId, ImageRecord> ReadImages(Connection& db) {
  std::map<ImageId, ImageRecord> images;
  db.ForEach(
      R"(SELECT image_id, name, camera_id, keypoints.rows, descriptors.cols, content_hash,
                  size_bytes, modified_ns, width, height, camera_name, exif_focal_px, orientation, recipe_id,
                  pixel_size, keypoints_hash, descriptors_hash
                FROM images LEFT JOIN keypoints USING (image_id)
                  LEFT JOIN descriptors USING (image_id) LEFT JOIN tiepoint_images USING (image_id))",
      [&](Row& row) {
        ImageRecord& record = images[row.Integer()];
        record = {row.Text(), row.Integer(), row.Optional<int>(), std::nullopt};
        if (row.Integer() == kSurfSize) record.feature_type = FeatureType::kSurf;
        if (row.NextIsNull()) return;
        record.origin = {row.As<Hash>(), row.Integer(), row.Integer(),          row.As<int>(),
                         row.As<int>(),  row.Text(),    row.Optional<double>(), row.As<int>(),
                         row.Integer(),  row.Real(),    row.As<Hash>(),         row.As<Hash>()};
      });
  return images;
}

ImageId NextImageId(Connection& db) {
  return 1 + db.QueryInteger("SELECT seq FROM sqlite_sequence WHERE name = 'images'").value_or(0);
}

void WriteImage(Connection& db, ImageId id, const ImageRecord& record) {
  if (db.QueryInteger("SELECT camera_id FROM images WHERE image_id = ?", id) != record.camera) {
    db.Run(R"(INSERT INTO images (image_id, name, camera_id) VALUES (?1, ?2, ?3)
              ON CONFLICT (image_id) DO UPDATE SET camera_id = ?3)",
           id, record.name, record.camera);
    db.Run("UPDATE pose_priors SET corr_sensor_id = ? WHERE IMAGE_ID = ?", record.camera, id);
    WriteFrame(db, id, record.camera);
  }
  if (!record.origin) return;
  const ImageOrigin& origin = *record.origin;
  db.Run(R"(REPLACE INTO tiepoint_images (image_id, content_hash, size_bytes, modified_ns, width,
              height, camera_name, exif_focal_px, orientation, recipe_id, pixel_size, keypoints_hash,
              descriptors_hash)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
         id, origin.content_hash, origin.size_bytes, origin.modified_ns, origin.width,
         origin.height, origin.camera_name, origin.exif_focal_px, origin.orientation, origin.recipe,
         origin.pixel_size, origin.keypoints_hash, origin.descriptors_hash);
}

// COLMAP 3.8 reads the position from `images`, and later versions from `pose_priors`.
void WritePosition(Connection& db, ImageId id, const std::optional<GpsFix>& position) {
  db.Run("DELETE FROM pose_priors WHERE IMAGE_ID = ?", id);
  db.Run("UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?",
         position ? std::optional(position->latitude_degrees) : std::nullopt,
         position ? std::optional(position->longitude_degrees) : std::nullopt,
         position ? position->altitude_m : std::nullopt, id);
  if (!position || !position->altitude_m) return;

  const std::array wgs84{position->latitude_degrees, position->longitude_degrees,
                         *position->altitude_m};
  std::array<double, 9> covariance;
  covariance.fill(std::numeric_limits<double>::quiet_NaN());
  const std::array gravity =
      Gravity(db.QueryInteger("SELECT orientation FROM tiepoint_images WHERE image_id = ?", id)
                  .value_or(0));
  db.Run(R"(INSERT INTO pose_priors (position, coordinate_system, position_covariance, gravity,
              corr_data_id, corr_sensor_id, corr_sensor_type, IMAGE_ID)
            SELECT ?, 0, ?, ?, image_id, camera_id, 0, image_id FROM images WHERE image_id = ?)",
         AsBlob(wgs84), AsBlob(covariance), AsBlob(gravity), id);
}

std::optional<GpsFix> ReadPosition(Connection& db, ImageId id) {
  std::optional<GpsFix> position;
  db.ForEach(
      R"(SELECT prior_tx, prior_ty, prior_tz FROM images
         WHERE image_id = ? AND prior_tx NOT NULL AND prior_ty NOT NULL)",
      [&](Row& row) { position = {row.Real(), row.Real(), row.Optional<double>()}; }, id);
  return position;
}

}  // namespace tiepoint
