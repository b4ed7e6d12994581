#include "database/positions.h"

#include <array>
#include <cmath>
#include <limits>

namespace tiepoint {
namespace {

bool InImages(const Connection& db) { return db.HasColumn("images", "prior_tx"); }
bool ByImage(const Connection& db) { return db.HasColumn("pose_priors", "image_id"); }
bool BySensor(const Connection& db) { return db.HasColumn("pose_priors", "corr_data_id"); }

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

void WriteInImages(Connection& db, ImageId id, std::optional<double> latitude,
                   std::optional<double> longitude, std::optional<double> altitude) {
  if (!InImages(db)) return;
  db.Run("UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?", latitude,
         longitude, altitude, id);
}

}  // namespace

void AddPosition(Connection& db, ImageId id, const GpsFix& position, int orientation) {
  WriteInImages(db, id, position.latitude_degrees, position.longitude_degrees, position.altitude_m);
  if (!position.altitude_m) return;

  const std::array wgs84{position.latitude_degrees, position.longitude_degrees,
                         *position.altitude_m};
  std::array<double, 9> covariance;
  covariance.fill(std::numeric_limits<double>::quiet_NaN());
  if (BySensor(db)) {
    db.Run(R"(INSERT INTO pose_priors (position, coordinate_system, position_covariance, gravity,
                corr_data_id, corr_sensor_id, corr_sensor_type)
              SELECT ?, 0, ?, ?, image_id, camera_id, 0 FROM images WHERE image_id = ?)",
           AsBlob(wgs84), AsBlob(covariance), AsBlob(Gravity(orientation)), id);
    if (ByImage(db))
      db.Run("UPDATE pose_priors SET image_id = ? WHERE rowid = last_insert_rowid()", id);
  } else if (ByImage(db)) {
    db.Run(R"(INSERT OR IGNORE INTO pose_priors
                (image_id, position, coordinate_system, position_covariance)
              VALUES (?, ?, 0, ?))",
           id, AsBlob(wgs84), AsBlob(covariance));
  }
}

void DeletePosition(Connection& db, ImageId id) {
  WriteInImages(db, id, {}, {}, {});
  if (ByImage(db)) db.Run("DELETE FROM pose_priors WHERE image_id = ?", id);
  if (BySensor(db))
    db.Run("DELETE FROM pose_priors WHERE corr_data_id = ? AND corr_sensor_type = 0", id);
}

void SetCameraOfPosition(Connection& db, ImageId id, CameraId camera) {
  if (!BySensor(db)) return;
  db.Run(
      "UPDATE pose_priors SET corr_sensor_id = ? WHERE corr_data_id = ? AND corr_sensor_type = 0",
      camera, id);
}

std::optional<GpsFix> ReadPosition(Connection& db, ImageId id) {
  std::optional<GpsFix> position;
  const auto take = [&](Row& row) {
    const auto wgs84 = FromBlob<double>(row.Bytes(), 3);
    if (wgs84 && std::isfinite((*wgs84)[0] + (*wgs84)[1] + (*wgs84)[2]))
      position = {(*wgs84)[0], (*wgs84)[1], (*wgs84)[2]};
  };
  if (InImages(db)) {
    db.ForEach(
        R"(SELECT prior_tx, prior_ty, prior_tz FROM images
                  WHERE image_id = ? AND prior_tx NOT NULL AND prior_ty NOT NULL)",
        [&](Row& row) { position = {row.Real(), row.Real(), row.Optional<double>()}; }, id);
  }
  if (ByImage(db)) {
    db.ForEach("SELECT position FROM pose_priors WHERE image_id = ? AND coordinate_system = 0",
               take, id);
  }
  if (BySensor(db)) {
    db.ForEach(R"(SELECT position FROM pose_priors
                  WHERE corr_data_id = ? AND corr_sensor_type = 0 AND coordinate_system = 0)",
               take, id);
  }
  return position;
}

void CompletePositions(Connection& db) {
  if (!ByImage(db) || !BySensor(db)) return;
  db.Execute(R"(
    UPDATE OR IGNORE pose_priors SET image_id = corr_data_id
      WHERE image_id IS NULL AND corr_sensor_type = 0;
    UPDATE OR IGNORE pose_priors SET corr_data_id = image_id, corr_sensor_type = 0,
        corr_sensor_id = (SELECT camera_id FROM images WHERE images.image_id = pose_priors.image_id)
      WHERE corr_data_id IS NULL AND image_id NOT NULL)");
}

}  // namespace tiepoint
