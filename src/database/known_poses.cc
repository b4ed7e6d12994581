#include "database/known_poses.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tiepoint {

KnownPosesByImage ReadKnownPoses(Connection& db) {
  KnownPosesByImage poses;
  const auto read_row = [&](QueryRow& row) {
    const ImageId id = row.Integer();
    const auto read_values = [&](std::span<double> values, Blob blob) {
      const std::optional<std::vector<double>> read = FromBlob<double>(blob, std::ssize(values));
      if (!read || !std::ranges::all_of(*read, [](double value) { return std::isfinite(value); }))
        db.Fail(fmt::format("the known pose of image {} is damaged", id));
      std::ranges::copy(*read, values.begin());
    };
    KnownPoseRecord& record = poses[id];
    read_values(record.pose.rotation, row.Bytes());
    read_values(record.pose.translation, row.Bytes());
    if (row.NextIsNull()) return;
    Camera camera{row.As<CameraModel>(), row.As<int>(), row.As<int>(), {}};
    const Blob params = row.Bytes();
    camera.params.resize(params.size() / sizeof(double));
    read_values(camera.params, params);
    record.camera = std::move(camera);
  };
  db.ForEach(R"(SELECT image_id, qvec, tvec, model, width, height, params
                FROM tiepoint_known_poses JOIN images USING (image_id))",
             read_row);
  return poses;
}

void WriteKnownPoses(Connection& db, const KnownPosesByImage& poses) {
  db.Execute("DELETE FROM tiepoint_known_poses");
  for (const auto& [id, record] : poses) {
    db.Run("INSERT INTO tiepoint_known_poses (image_id, qvec, tvec) VALUES (?, ?, ?)", id,
           AsBlob(record.pose.rotation), AsBlob(record.pose.translation));
    const std::optional<Camera>& camera = record.camera;
    if (!camera) continue;
    db.Run(R"(UPDATE tiepoint_known_poses SET model = ?, width = ?, height = ?, params = ?
              WHERE image_id = ?)",
           camera->model, camera->width, camera->height, AsBlob(camera->params), id);
  }
}

Hash HashOfKnownPoses(const KnownPosesByImage& poses) {
  Hash hash = 0;
  for (const auto& [id, record] : poses)
    hash = HashOf(hash, id, record.pose.rotation, record.pose.translation);
  return hash;
}

}  // namespace tiepoint
