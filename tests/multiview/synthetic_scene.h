#pragma once

// Scenes of exact cameras and noisy keypoints, made without rendering.

#include <random>

#include "base/sparse_model.h"
#include "multiview/adjustment/bundle.h"
#include "multiview/alignment/scene.h"

namespace tiepoint::test {

// Returns a 1000x750 camera of this model, with some of every distortion that it can have.
Camera DistortedCamera(CameraModel model);

Eigen::Vector3d RandomVector(std::mt19937& random, double limit);

// Returns the pose at `centre` that looks at `target`, with the world's z up in the photo.
CameraPose PoseLookingAt(const Eigen::Vector3d& centre, const Eigen::Vector3d& target);

// Returns true cameras and points, with measurements that are off by Gaussian noise. An image shows
// the points that fall in its frame and lie within `max_depth`.
Bundle ObservePoints(const Camera& camera, std::span<const CameraPose> poses,
                     std::span<const Eigen::Vector3d> points, double noise_px, double max_depth,
                     std::mt19937& random);

// The images stand in an arc of 10 degrees a step about a cloud of points.
Bundle OrbitBundle(const Camera& camera, int images, int points, double noise_px,
                   std::uint32_t seed);

// The images pass a rough wall, of which each sees a small part.
Bundle StreetBundle(const Camera& camera, int images, double noise_px, std::uint32_t seed);

// A bundle's measurements as the input of alignment, with a pair wherever two images share 15
// points.
struct SyntheticScene {
  explicit SyntheticScene(const Bundle& truth);
  SyntheticScene(const SyntheticScene&) = delete;
  SyntheticScene& operator=(const SyntheticScene&) = delete;

  std::vector<std::vector<Keypoint>> keypoints;
  Scene scene;
  std::vector<ScenePair> pairs;
};

CameraPose PoseOf(const PlacedImage& image);

// Returns the largest distance of a centre from the truth, after the best similarity, divided by
// the size of the true centres' bounding box.
double RelativeCentreError(const ModelPiece& piece, const Bundle& truth);

}  // namespace tiepoint::test
