#include "database/frames.h"

#include "database/positions.h"

namespace tiepoint {

bool HasRigFrameTables(const Connection& db) { return db.HasColumn("frame_data", "frame_id"); }

std::optional<std::int64_t> RigOf(Connection& db, CameraId camera) {
  return db.QueryInteger(R"(SELECT rig_id FROM rigs WHERE ref_sensor_id = ?1 AND ref_sensor_type = 0
      UNION ALL SELECT rig_id FROM rig_sensors WHERE sensor_id = ?1 AND sensor_type = 0)",
                         camera);
}

void AddRig(Connection& db, CameraId camera) {
  if (!HasRigFrameTables(db) || RigOf(db, camera)) return;
  db.Run("INSERT INTO rigs (ref_sensor_id, ref_sensor_type) VALUES (?, 0)", camera);
}

void DeleteRigAndFrames(Connection& db, std::int64_t rig) {
  db.Run("DELETE FROM frame_data WHERE frame_id IN (SELECT frame_id FROM frames WHERE rig_id = ?)",
         rig);
  db.Run("DELETE FROM frames WHERE rig_id = ?", rig);
  db.Run("DELETE FROM rig_sensors WHERE rig_id = ?", rig);
  db.Run("DELETE FROM rigs WHERE rig_id = ?", rig);
}

void DissolveRig(Connection& db, std::int64_t rig) {
  if (!HasRigFrameTables(db)) return;
  std::vector<CameraId> cameras;
  db.ForEach(
      R"(SELECT camera_id FROM cameras WHERE camera_id IN (
                  SELECT ref_sensor_id FROM rigs WHERE rig_id = ?1 AND ref_sensor_type = 0
                  UNION SELECT sensor_id FROM rig_sensors WHERE rig_id = ?1 AND sensor_type = 0))",
      [&](QueryRow& row) { cameras.push_back(row.Integer()); }, rig);
  DeleteRigAndFrames(db, rig);
  for (const CameraId camera : cameras) AddRig(db, camera);
  AddMissingRigFrames(db);
}

void DeleteRig(Connection& db, CameraId camera) {
  if (!HasRigFrameTables(db)) return;
  const std::optional<std::int64_t> rig = RigOf(db, camera);
  if (rig && db.QueryInteger("SELECT 1 FROM rig_sensors WHERE rig_id = ?", rig))
    DissolveRig(db, *rig);
  db.Run("DELETE FROM rigs WHERE ref_sensor_id = ? AND ref_sensor_type = 0", camera);
}

void WriteFrame(Connection& db, ImageId image, CameraId camera) {
  if (!HasRigFrameTables(db)) return;
  DeleteFrame(db, image);
  AddRig(db, camera);
  db.Run("INSERT INTO frames (rig_id) VALUES (?)", RigOf(db, camera));
  db.Run(R"(INSERT INTO frame_data (frame_id, data_id, sensor_id, sensor_type)
            VALUES (last_insert_rowid(), ?, ?, 0))",
         image, camera);
}

void DeleteFrame(Connection& db, ImageId image) {
  if (!HasRigFrameTables(db)) return;
  const auto frame = db.QueryInteger(
      "DELETE FROM frame_data WHERE data_id = ? AND sensor_type = 0 RETURNING frame_id", image);
  if (!frame) return;
  db.Run(R"(DELETE FROM frames WHERE frame_id = ?1
              AND NOT EXISTS (SELECT 1 FROM frame_data WHERE frame_id = ?1))",
         frame);
}

void AddMissingRigFrames(Connection& db) {
  if (!HasRigFrameTables(db)) return;
  std::vector<std::pair<ImageId, CameraId>> lacking;
  db.ForEach(R"(SELECT image_id, camera_id FROM images
                  LEFT JOIN frame_data ON data_id = image_id AND sensor_type = 0
                WHERE sensor_id IS NOT camera_id)",
             [&](QueryRow& row) {
               const ImageId image = row.Integer();
               lacking.emplace_back(image, row.Integer());
             });
  for (const auto& [image, camera] : lacking) {
    WriteFrame(db, image, camera);
    SetCameraOfPositionPrior(db, image, camera);
  }
  // COLMAP's mapper stops at the rig of a camera that someone deleted.
  db.Run(R"(DELETE FROM rigs WHERE ref_sensor_type = 0
              AND ref_sensor_id NOT IN (SELECT camera_id FROM cameras)
              AND rig_id NOT IN (SELECT rig_id FROM frames UNION SELECT rig_id FROM rig_sensors))");
}

}  // namespace tiepoint
