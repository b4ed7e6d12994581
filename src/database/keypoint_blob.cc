#include "database/keypoint_blob.h"

#include <algorithm>
#include <cmath>

namespace tiepoint {

KeypointBlob ToBlob(std::span<const Keypoint> keypoints) {
  KeypointBlob blob;
  // An affine shape of zeros would be singular, so keypoints without scales get none.
  if (!keypoints.empty() &&
      std::ranges::count(keypoints, 0.0f, &Keypoint::scale) == std::ssize(keypoints))
    blob.columns = 2;
  blob.values.reserve(keypoints.size() * blob.columns);
  for (const Keypoint& point : keypoints) {
    blob.values.insert(blob.values.end(), {point.x, point.y});
    if (blob.columns == 2) continue;
    const float cosine = point.scale * std::cos(point.angle);
    const float sine = point.scale * std::sin(point.angle);
    blob.values.insert(blob.values.end(), {cosine, -sine, sine, cosine});
  }
  return blob;
}

std::vector<Keypoint> ToKeypoints(const KeypointBlob& blob) {
  std::vector<Keypoint> keypoints(blob.rows());
  for (std::size_t i = 0; i < keypoints.size(); ++i) {
    const float* row = &blob.values[i * blob.columns];
    keypoints[i] = {row[0], row[1]};
    if (blob.columns == 4) keypoints[i] = {row[0], row[1], row[2], row[3]};
    if (blob.columns == 6) {
      keypoints[i].scale = std::sqrt(std::abs(row[2] * row[5] - row[3] * row[4]));
      keypoints[i].angle = std::atan2(row[4], row[2]);
    }
  }
  return keypoints;
}

}  // namespace tiepoint
