#include "database/images.h"

#include <fmt/format.h>

#include "database/features.h"
#include "database/frames.h"
#include "database/pairs.h"
#include "database/positions.h"
#include "database/stored_path.h"

namespace tiepoint {
namespace {

void ReadXmpValues(Connection& db, std::map<ImageId, ImageRecord>& images) {
  db.ForEach(R"(SELECT image_id, projection, position_std, gravity
                FROM tiepoint_xmp JOIN images USING (image_id))",
             [&](QueryRow& row) {
               std::optional<ImageOrigin>& origin = images[row.Integer()].origin;
               if (!origin) return;
               origin->projection = row.As<PhotoProjection>();
               origin->position_std_m = row.Doubles<3>();
               origin->gravity = row.Doubles<3>();
             });
}

// Most photos have none of these values, and get no row.
void WriteXmpValues(Connection& db, ImageId id, const ImageOrigin& origin) {
  db.Run("DELETE FROM tiepoint_xmp WHERE image_id = ?", id);
  if (origin.projection == PhotoProjection::kUntagged && !origin.position_std_m && !origin.gravity)
    return;
  db.Run(
      "INSERT INTO tiepoint_xmp (image_id, projection, position_std, gravity) VALUES (?, ?, ?, ?)",
      id, origin.projection, AsBlob(origin.position_std_m), AsBlob(origin.gravity));
}

void ReadOwnCameras(Connection& db, std::map<ImageId, ImageRecord>& images) {
  const auto read_row = [&](QueryRow& row) {
    const ImageId id = row.Integer();
    Camera camera{row.As<CameraModel>(), row.As<int>(), row.As<int>(), {}};
    auto params = FromBlob<double>(row.Bytes());
    if (!params) db.Fail(fmt::format("the camera options of image {} are damaged", id));
    camera.params = std::move(*params);
    images[id].own_camera = std::move(camera);
  };
  db.ForEach(R"(SELECT image_id, model, width, height, params
                FROM tiepoint_own_cameras JOIN images USING (image_id))",
             read_row);
}

void WriteOwnCamera(Connection& db, ImageId id, const std::optional<Camera>& camera) {
  db.Run("DELETE FROM tiepoint_own_cameras WHERE image_id = ?", id);
  if (!camera) return;
  db.Run(R"(INSERT INTO tiepoint_own_cameras (image_id, model, width, height, params)
            VALUES (?, ?, ?, ?, ?))",
         id, camera->model, camera->width, camera->height, AsBlob(camera->params));
}

}  // namespace

std::map<ImageId, ImageRecord> ReadImages(Connection& db) {
  std::map<ImageId, ImageRecord> images;
  db.ForEach(
      R"(SELECT image_id, name, camera_id, keypoints.rows, file_stamp,
           content_hash, mask_hash, masked, width, height, camera_name, exif_focal_px, orientation,
           recipe_id, pixel_size, keypoints_hash, descriptors_hash, feature_edits, camera_edited,
           camera_pinned
         FROM images LEFT JOIN keypoints USING (image_id) LEFT JOIN tiepoint_images USING (image_id))",
      [&](QueryRow& row) {
        ImageRecord& record = images[row.Integer()];
        record = {
            .name = row.Text(), .camera = row.Integer(), .feature_count = row.Optional<int>()};
        if (row.NextIsNull()) return;
        record.origin = {.file_stamp = row.As<Hash>(),
                         .content_hash = row.As<Hash>(),
                         .mask_hash = row.As<Hash>(),
                         .masked = row.As<bool>(),
                         .width = row.As<int>(),
                         .height = row.As<int>(),
                         .camera_name = row.Text(),
                         .exif_focal_px = row.Optional<double>(),
                         .orientation = row.As<int>(),
                         .recipe = row.Integer(),
                         .pixel_size = row.Real(),
                         .keypoints_hash = row.As<Hash>(),
                         .descriptors_hash = row.As<Hash>(),
                         .foreign_feature_edit_count = row.As<int>(),
                         .camera_edited = row.As<bool>(),
                         .camera_pinned = row.As<bool>()};
      });
  for (const auto& [id, descriptors] : ReadDescriptorTypesAndCounts(db)) {
    const auto image = images.find(id);
    if (image != images.end() && image->second.feature_count == descriptors.count) {
      image->second.feature_type = descriptors.type;
    }
  }
  db.ForEach(R"(SELECT image_id, left_out, own_masks, reading_revision, pixel_hash, gps_hash,
                  digital_zoom FROM tiepoint_photos JOIN images USING (image_id))",
             [&](QueryRow& row) {
               ImageRecord& record = images[row.Integer()];
               record.left_out = row.As<bool>();
               const bool has_own_masks = !row.NextIsNull();
               const std::string mask_path_override = row.Text();
               if (has_own_masks)
                 record.mask_path_override = FromStoredPath(db, mask_path_override);
               if (!record.origin) return;
               record.origin->decoder_revision = row.As<int>();
               record.origin->pixel_hash = row.As<Hash>();
               record.origin->gps_hash = row.As<Hash>();
               record.origin->digital_zoom = row.Real();
             });
  ReadXmpValues(db, images);
  ReadOwnCameras(db, images);
  return images;
}

// The highest id counts too, because one that another program raised has not moved the sequence.
ImageId NextImageId(Connection& db) {
  return 1 + db.QueryInteger(R"(SELECT seq FROM sqlite_sequence WHERE name = 'images'
                                UNION SELECT max(image_id) FROM images ORDER BY 1)")
                 .value_or(0);
}

void WriteImage(Connection& db, ImageId id, const ImageRecord& record) {
  const auto camera = db.QueryInteger("SELECT camera_id FROM images WHERE image_id = ?", id);
  if (!camera) {
    db.Run("INSERT INTO images (image_id, name, camera_id) VALUES (?, ?, ?)", id, record.name,
           record.camera);
  } else if (camera != record.camera) {
    db.Run("UPDATE images SET camera_id = ? WHERE image_id = ?", record.camera, id);
    SetCameraOfPositionPrior(db, id, record.camera);
  }
  if (camera != record.camera) WriteFrame(db, id, record.camera);
  const ImageOrigin origin = record.origin.value_or(ImageOrigin());
  std::optional<std::string> mask_path_override;
  if (record.mask_path_override) mask_path_override = ToStoredPath(db, *record.mask_path_override);
  db.Run(R"(REPLACE INTO tiepoint_photos (image_id, left_out, own_masks, reading_revision,
              pixel_hash, gps_hash, digital_zoom) VALUES (?, ?, ?, ?, ?, ?, ?))",
         id, record.left_out, mask_path_override, origin.decoder_revision, origin.pixel_hash,
         origin.gps_hash, origin.digital_zoom);
  WriteXmpValues(db, id, origin);
  WriteOwnCamera(db, id, record.own_camera);
  if (!record.origin) return;
  db.Run(R"(REPLACE INTO tiepoint_images (image_id, file_stamp, content_hash, mask_hash, masked,
              width, height, camera_name, exif_focal_px, orientation, recipe_id, pixel_size,
              keypoints_hash, descriptors_hash, feature_edits, camera_edited, camera_pinned)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
         id, origin.file_stamp, origin.content_hash, origin.mask_hash, origin.masked, origin.width,
         origin.height, origin.camera_name, origin.exif_focal_px, origin.orientation, origin.recipe,
         origin.pixel_size, origin.keypoints_hash, origin.descriptors_hash,
         origin.foreign_feature_edit_count, origin.camera_edited, origin.camera_pinned);
}

void RenameImages(Connection& db, const std::map<ImageId, std::string>& names) {
  for (const auto& [id, name] : names) {
    db.Run("UPDATE images SET name = '//' || image_id WHERE image_id = ?", id);
  }
  for (const auto& [id, name] : names)
    db.Run("UPDATE images SET name = ? WHERE image_id = ?", name, id);
}

void DeleteImage(Connection& db, ImageId id) {
  DeletePosition(db, id);
  DeleteFrame(db, id);
  db.Run("DELETE FROM keypoints WHERE image_id = ?", id);
  db.Run("DELETE FROM descriptors WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_laplacians WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_signatures WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_backgrounds WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_known_poses WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_pair_lists WHERE ?1 IN (pair_id / ?2, pair_id % ?2)", id,
         kPairIdBase);
  db.Run("DELETE FROM tiepoint_xmp WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_own_cameras WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_photos WHERE image_id = ?", id);
  db.Run("DELETE FROM tiepoint_images WHERE image_id = ?", id);
  db.Run("DELETE FROM images WHERE image_id = ?", id);
}

}  // namespace tiepoint
