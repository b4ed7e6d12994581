#include "pipeline/pairs/guidance.h"

#include <algorithm>

namespace tiepoint {

bool MayBeGuided(const Job& job, const PairTask& task) {
  const ImageRecord& first = job.scene.images.at(task.first);
  const ImageRecord& second = job.scene.images.at(task.second);
  const auto is_ours = [](const ImageRecord& image) {
    return image.origin && !image.origin->imported();
  };
  return job.settings.guided && is_ours(first) && is_ours(second) &&
         first.feature_type == second.feature_type;
}

std::vector<Point> UndistortedPoints(const View& view) {
  const Lens lens(*view.camera);
  std::vector<Point> points;
  points.reserve(view.keypoints.size());
  for (const Keypoint& keypoint : view.keypoints) {
    const Eigen::Vector2f point = lens.Undistort({keypoint.x, keypoint.y}).cast<float>();
    points.push_back({point.x(), point.y()});
  }
  return points;
}

Guide ToGuide(const GuidingGeometry& geometry) {
  Guide guide;
  const bool epipolar = geometry.kind == ErrorKind::kEpipolar;
  std::ranges::copy(geometry.matrix, (epipolar ? guide.fundamental : guide.homography).begin());
  (epipolar ? guide.max_epipolar_error : guide.max_transfer_error) =
      static_cast<float>(geometry.max_error_px);
  return guide;
}

}  // namespace tiepoint
