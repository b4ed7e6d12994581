#include "database/positions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "database/model.h"

namespace tiepoint {
namespace {

bool HasPriorColumnsInImagesTable(const Connection& db) {
  return db.HasColumn("images", "prior_tx");
}
bool HasPosePriorsKeyedByImage(const Connection& db) {
  return db.HasColumn("pose_priors", "image_id");
}
bool HasPosePriorsKeyedBySensor(const Connection& db) {
  return db.HasColumn("pose_priors", "corr_data_id");
}

// Returns the direction of gravity in the stored pixels, by EXIF's orientation. COLMAP reads NULL
// as zeros, so an unknown direction must be NaN.
std::array<double, 3> GravityFromExifOrientation(std::int64_t orientation) {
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

using PositionCovariance = std::array<double, 9>;

// Returns the covariance in square metres along east, north and up, which are the axes that COLMAP
// converts GPS positions to. Like gravity, an unknown one must be NaN.
PositionCovariance CovarianceFromDeviations(const std::optional<std::array<double, 3>>& std_m) {
  PositionCovariance covariance;
  covariance.fill(std_m ? 0 : std::numeric_limits<double>::quiet_NaN());
  if (!std_m) return covariance;
  for (std::size_t axis = 0; axis < 3; ++axis)
    covariance[4 * axis] = (*std_m)[axis] * (*std_m)[axis];
  return covariance;
}

void WritePositionToImagesTable(Connection& db, ImageId id, std::optional<double> latitude,
                                std::optional<double> longitude, std::optional<double> altitude) {
  if (!HasPriorColumnsInImagesTable(db)) return;
  db.Run("UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?", latitude,
         longitude, altitude, id);
}

struct StoredPositionPrior {
  // In a Cartesian frame, the three fields of this are x, y and z.
  GpsFix position;
  bool is_wgs84 = true;
  std::optional<PositionCovariance> covariance = {};
};

// Returns the image's prior in each form that the file has, the newest form last.
std::vector<StoredPositionPrior> ReadPositionPriors(Connection& db, ImageId id) {
  std::vector<StoredPositionPrior> priors;
  const auto take_columns = [&](QueryRow& row) {
    const GpsFix fix{row.Real(), row.Real(), row.Optional<double>()};
    // COLMAP 3.8 does not store the frame, but no latitude or longitude is this large.
    priors.push_back(
        {fix, std::abs(fix.latitude_degrees) <= 90 && std::abs(fix.longitude_degrees) <= 180});
  };
  const auto take_row = [&](QueryRow& row) {
    const auto values = row.Doubles<3>();
    if (!values || !std::isfinite((*values)[0] + (*values)[1] + (*values)[2])) return;
    const bool is_wgs84 = row.Integer() == 0;
    const auto covariance = row.Doubles<9>();
    priors.push_back(
        {{(*values)[0], (*values)[1], (*values)[2]},
         is_wgs84,
         covariance && std::isfinite(covariance->front()) ? covariance : std::nullopt});
  };
  if (HasPriorColumnsInImagesTable(db)) {
    db.ForEach(R"(SELECT prior_tx, prior_ty, prior_tz FROM images
                  WHERE image_id = ? AND prior_tx NOT NULL AND prior_ty NOT NULL)",
               take_columns, id);
  }
  if (HasPosePriorsKeyedByImage(db)) {
    db.ForEach(R"(SELECT position, coordinate_system, position_covariance FROM pose_priors
                  WHERE image_id = ?)",
               take_row, id);
  }
  if (HasPosePriorsKeyedBySensor(db)) {
    db.ForEach(R"(SELECT position, coordinate_system, position_covariance FROM pose_priors
                  WHERE corr_data_id = ? AND corr_sensor_type = 0)",
               take_row, id);
  }
  return priors;
}

}  // namespace

void AddPosePrior(Connection& db, ImageId id, const PosePrior& prior, int orientation) {
  if (!prior.position) return;
  const GpsFix& position = *prior.position;
  WritePositionToImagesTable(db, id, position.latitude_degrees, position.longitude_degrees,
                             position.altitude_m);
  if (!position.altitude_m) return;

  const std::array wgs84{position.latitude_degrees, position.longitude_degrees,
                         *position.altitude_m};
  const PositionCovariance covariance = CovarianceFromDeviations(prior.position_std_m);
  const std::array gravity = prior.gravity.value_or(GravityFromExifOrientation(orientation));
  if (HasPosePriorsKeyedBySensor(db)) {
    db.Run(R"(INSERT INTO pose_priors (position, coordinate_system, position_covariance, gravity,
                corr_data_id, corr_sensor_id, corr_sensor_type)
              SELECT ?, 0, ?, ?, image_id, camera_id, 0 FROM images WHERE image_id = ?)",
           AsBlob(wgs84), AsBlob(covariance), AsBlob(gravity), id);
    if (HasPosePriorsKeyedByImage(db))
      db.Run("UPDATE pose_priors SET image_id = ? WHERE rowid = last_insert_rowid()", id);
  } else if (HasPosePriorsKeyedByImage(db)) {
    db.Run(R"(INSERT OR IGNORE INTO pose_priors
                (image_id, position, coordinate_system, position_covariance)
              VALUES (?, ?, 0, ?))",
           id, AsBlob(wgs84), AsBlob(covariance));
  }
}

void DeletePosition(Connection& db, ImageId id) {
  RemoveImageFromModel(db, id);
  DeletePositionFromColmapTables(db, id);
}

void DeletePositionFromColmapTables(Connection& db, ImageId id) {
  WritePositionToImagesTable(db, id, {}, {}, {});
  if (HasPosePriorsKeyedByImage(db)) db.Run("DELETE FROM pose_priors WHERE image_id = ?", id);
  if (HasPosePriorsKeyedBySensor(db))
    db.Run("DELETE FROM pose_priors WHERE corr_data_id = ? AND corr_sensor_type = 0", id);
}

void SetCameraOfPositionPrior(Connection& db, ImageId id, CameraId camera) {
  if (!HasPosePriorsKeyedBySensor(db)) return;
  db.Run(
      "UPDATE pose_priors SET corr_sensor_id = ? WHERE corr_data_id = ? AND corr_sensor_type = 0",
      camera, id);
}

std::optional<GpsFix> ReadPosition(Connection& db, ImageId id) {
  std::optional<GpsFix> position;
  for (const StoredPositionPrior& prior : ReadPositionPriors(db, id)) {
    if (prior.is_wgs84) position = prior.position;
  }
  return position;
}

PosePrior ReadPosePrior(Connection& db, ImageId id) {
  PosePrior result;
  for (const auto& [position, is_wgs84, covariance] : ReadPositionPriors(db, id)) {
    if (!is_wgs84) continue;
    result = {position};
    if (!covariance) continue;
    result.position_std_m = {std::sqrt((*covariance)[0]), std::sqrt((*covariance)[4]),
                             std::sqrt((*covariance)[8])};
  }
  if (!HasPosePriorsKeyedBySensor(db)) return result;
  const auto take_gravity = [&](QueryRow& row) {
    const auto down = row.Doubles<3>();
    if (down && std::isfinite((*down)[0])) result.gravity = down;
  };
  db.ForEach("SELECT gravity FROM pose_priors WHERE corr_data_id = ? AND corr_sensor_type = 0",
             take_gravity, id);
  return result;
}

std::optional<std::array<double, 3>> ReadCartesianPosition(Connection& db, ImageId id) {
  for (const StoredPositionPrior& prior : ReadPositionPriors(db, id)) {
    const auto [x, y, z] = prior.position;
    if (!prior.is_wgs84) return std::array{x, y, z.value_or(0)};
  }
  return std::nullopt;
}

Hash HashOfPosition(const std::optional<GpsFix>& position) {
  if (!position) return 0;
  return HashOf(position->latitude_degrees, position->longitude_degrees,
                position->altitude_m.has_value(), position->altitude_m.value_or(0));
}

bool HasForeignPosition(Connection& db, ImageId id, Hash own_position,
                        const std::optional<std::array<double, 3>>& own_std_m) {
  const PositionCovariance own_covariance = CovarianceFromDeviations(own_std_m);
  return std::ranges::any_of(ReadPositionPriors(db, id), [&](const StoredPositionPrior& prior) {
    return !prior.is_wgs84 || (prior.covariance && *prior.covariance != own_covariance) ||
           HashOfPosition(prior.position) != own_position;
  });
}

void UpdatePosition(Connection& db, ImageId id, const PositionUpdate& update) {
  using enum PositionUpdate::Replaces;
  if (update.replaces == kNothing) return;
  if (update.replaces == kPriorFromExif &&
      HasForeignPosition(db, id, update.stored_exif_position_hash, update.stored_position_std_m))
    return;
  DeletePosition(db, id);
  AddPosePrior(db, id, update.prior, update.exif_orientation);
}

void FillPosePriorColumnsOfAllVersions(Connection& db) {
  if (!HasPosePriorsKeyedByImage(db) || !HasPosePriorsKeyedBySensor(db)) return;
  db.Execute(R"(
    UPDATE OR IGNORE pose_priors SET image_id = corr_data_id
      WHERE image_id IS NULL AND corr_sensor_type = 0;
    UPDATE OR IGNORE pose_priors SET corr_data_id = image_id, corr_sensor_type = 0,
        corr_sensor_id = (SELECT camera_id FROM images WHERE images.image_id = pose_priors.image_id)
      WHERE corr_data_id IS NULL AND image_id NOT NULL)");
}

}  // namespace tiepoint
