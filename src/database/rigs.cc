#include "database/rigs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "database/frames.h"

namespace tiepoint {
namespace {

using RigId = std::int64_t;

// COLMAP stores a pose in a rig as qw, qx, qy, qz, tx, ty and tz, and an unknown one as NULL.
using SensorFromRigValues = std::array<double, 7>;

std::optional<SensorFromRigValues> ToSensorFromRig(const std::optional<AbsolutePose>& pose) {
  if (!pose) return std::nullopt;
  SensorFromRigValues values;
  std::ranges::copy(pose->translation, std::ranges::copy(pose->rotation, values.begin()).out);
  return values;
}

std::optional<AbsolutePose> DecodeSensorFromRig(const Connection& db, CameraId camera, Blob blob) {
  if (blob.empty()) return std::nullopt;
  const auto values = FromBlob<double>(blob, std::tuple_size_v<SensorFromRigValues>);
  if (!values || !std::ranges::all_of(*values, [](double value) { return std::isfinite(value); }))
    db.Fail(fmt::format("the pose of camera {} in its rig is damaged", camera));
  const std::vector<double>& v = *values;
  return AbsolutePose{{v[0], v[1], v[2], v[3]}, {v[4], v[5], v[6]}};
}

Hash HashOfStoredRig(Connection& db, RigId rig) {
  Hash hash = 0;
  const auto add_sensor = [&](QueryRow& row) {
    const std::array sensor{row.Integer(), row.Integer()};
    hash = HashOf(hash, sensor, row.Bytes());
  };
  db.ForEach("SELECT ref_sensor_type, ref_sensor_id, NULL FROM rigs WHERE rig_id = ?", add_sensor,
             rig);
  db.ForEach(R"(SELECT sensor_type, sensor_id, sensor_from_rig FROM rig_sensors WHERE rig_id = ?
                ORDER BY 1, 2)",
             add_sensor, rig);
  return hash;
}

std::set<RigId> ReadIdsOfOwnRigs(Connection& db) {
  std::set<RigId> ids;
  db.ForEach("SELECT rig_id, rig_hash FROM tiepoint_rigs", [&](QueryRow& row) {
    const RigId id = row.Integer();
    if (row.As<Hash>() == HashOfStoredRig(db, id)) ids.insert(id);
  });
  return ids;
}

// Stores a rig in the place of those that its cameras had, and leaves their images without frames.
RigId AddOwnRig(Connection& db, const Rig& rig) {
  const auto release = [&](CameraId camera) {
    if (const std::optional<RigId> earlier = RigOf(db, camera)) DeleteRigAndFrames(db, *earlier);
  };
  release(rig.reference_camera);
  for (const RigCamera& other : rig.other_cameras) release(other.camera);
  const RigId id = db.QueryInteger(R"(INSERT INTO rigs (ref_sensor_id, ref_sensor_type)
                                      VALUES (?, 0) RETURNING rig_id)",
                                   rig.reference_camera)
                       .value_or(0);
  for (const RigCamera& other : rig.other_cameras) {
    db.Run(R"(INSERT INTO rig_sensors (rig_id, sensor_id, sensor_type, sensor_from_rig)
              VALUES (?, ?, 0, ?))",
           id, other.camera, AsBlob(ToSensorFromRig(other.cam_from_rig)));
  }
  db.Run("REPLACE INTO tiepoint_rigs (rig_id, rig_hash) VALUES (?, ?)", id,
         HashOfStoredRig(db, id));
  return id;
}

// Writes those of the `frames` that are not stored yet. The images of the rig's other frames are
// left with none, unless they are alone there.
void UpdateFramesOfRig(Connection& db, RigId rig, std::vector<std::vector<ImageId>> frames,
                       const RigsAndFrames& stored) {
  for (std::vector<ImageId>& images : frames) std::ranges::sort(images);
  std::set<std::vector<ImageId>> lacking(frames.begin(), frames.end());
  for (const auto& [id, frame] : stored.frames) {
    if (frame.rig != rig || lacking.erase(frame.images) > 0 || frame.images.size() == 1) continue;
    for (const ImageId image : frame.images) DeleteFrame(db, image);
  }
  for (const std::vector<ImageId>& images : frames) {
    if (lacking.contains(images)) WriteFrameOfImages(db, {rig, images});
  }
}

}  // namespace

RigsAndFrames ReadRigsAndFrames(Connection& db) {
  RigsAndFrames stored;
  if (!HasRigFrameTables(db)) return stored;
  std::map<CameraId, RigId> rig_of_camera;
  db.ForEach(R"(SELECT rig_id, camera_id FROM rigs JOIN cameras ON camera_id = ref_sensor_id
                WHERE ref_sensor_type = 0 ORDER BY 1)",
             [&](QueryRow& row) {
               const RigId rig = row.Integer();
               const CameraId camera = row.Integer();
               if (rig_of_camera.emplace(camera, rig).second) stored.rigs[rig] = {camera};
             });
  db.ForEach(
      R"(SELECT rig_id, camera_id, sensor_from_rig FROM rig_sensors
                  JOIN cameras ON camera_id = sensor_id WHERE sensor_type = 0 ORDER BY 1, 2)",
      [&](QueryRow& row) {
        const auto rig = stored.rigs.find(row.Integer());
        const CameraId camera = row.Integer();
        if (rig == stored.rigs.end() || !rig_of_camera.emplace(camera, rig->first).second) return;
        rig->second.other_cameras.push_back({camera, DecodeSensorFromRig(db, camera, row.Bytes())});
      });
  db.ForEach(R"(SELECT rig_id, camera_id, frame_id, image_id FROM frames
                  JOIN frame_data USING (frame_id)
                  JOIN images ON image_id = data_id AND camera_id = sensor_id
                WHERE sensor_type = 0 ORDER BY image_id)",
             [&](QueryRow& row) {
               const RigId rig = row.Integer();
               const auto of_camera = rig_of_camera.find(row.Integer());
               if (of_camera == rig_of_camera.end() || of_camera->second != rig) return;
               RigFrame& frame = stored.frames[row.Integer()];
               frame.rig = rig;
               frame.images.push_back(row.Integer());
             });
  return stored;
}

std::set<CameraId> ReadCamerasOfForeignRigs(Connection& db) {
  std::set<CameraId> cameras;
  if (!HasRigFrameTables(db)) return cameras;
  const std::set<RigId> own = ReadIdsOfOwnRigs(db);
  db.ForEach(R"(SELECT rig_id, sensor_id FROM rig_sensors WHERE sensor_type = 0
                UNION SELECT rig_id, ref_sensor_id FROM rigs JOIN rig_sensors USING (rig_id)
                  WHERE ref_sensor_type = 0)",
             [&](QueryRow& row) {
               if (!own.contains(row.Integer())) cameras.insert(row.Integer());
             });
  return cameras;
}

void WriteOwnRigs(Connection& db, std::span<const ConfiguredRig> rigs) {
  if (!HasRigFrameTables(db)) return;
  const std::set<RigId> own = ReadIdsOfOwnRigs(db);
  if (own.empty() && rigs.empty()) return;
  RigsAndFrames stored = ReadRigsAndFrames(db);
  std::vector<std::optional<RigId>> ids(rigs.size());
  for (const RigId id : own) {
    const auto same = std::ranges::find(rigs, stored.rigs[id], &ConfiguredRig::rig);
    if (same == rigs.end()) {
      DissolveRig(db, id);
    } else {
      ids[same - rigs.begin()] = id;
    }
  }
  for (std::size_t i = 0; i < rigs.size(); ++i) {
    const std::optional<RigId> id = ids[i];
    UpdateFramesOfRig(db, id ? *id : AddOwnRig(db, rigs[i].rig), rigs[i].frames, stored);
  }
  db.Execute("DELETE FROM tiepoint_rigs WHERE rig_id NOT IN (SELECT rig_id FROM rigs)");
  AddMissingRigFrames(db);
}

void WriteFrameOfImages(Connection& db, const RigFrame& frame) {
  for (const ImageId image : frame.images) DeleteFrame(db, image);
  const std::optional<std::int64_t> id =
      db.QueryInteger("INSERT INTO frames (rig_id) VALUES (?) RETURNING frame_id", frame.rig);
  for (const ImageId image : frame.images) {
    db.Run(R"(INSERT INTO frame_data (frame_id, data_id, sensor_id, sensor_type)
              SELECT ?, image_id, camera_id, 0 FROM images WHERE image_id = ?)",
           id, image);
  }
}

std::string ReadRigFileCopy(Connection& db) {
  std::string json;
  db.ForEach("SELECT value FROM tiepoint_meta WHERE name = 'rig_file'",
             [&](QueryRow& row) { json = row.Text(); });
  return json;
}

void WriteRigFileCopy(Connection& db, const std::string& json) {
  if (json == ReadRigFileCopy(db)) return;
  db.Execute("DELETE FROM tiepoint_meta WHERE name = 'rig_file'");
  if (!json.empty()) db.Run("INSERT INTO tiepoint_meta (name, value) VALUES ('rig_file', ?)", json);
}

}  // namespace tiepoint
