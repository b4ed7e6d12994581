// With the baseline t and the directions a and b of a match in the world, the epipolar constraint
// is t . (a x b) = 0. Dividing it by its gradient gives Sampson's distance on the sphere.

#include "multiview/alignment/agreeing_inliers.h"

#include "base/openmp_for.h"
#include "multiview/adjustment/reprojection.h"

namespace tiepoint {
namespace {

constexpr double kMinShareOfAgreeingInliers = 0.5;

// A keypoint's direction in the world, and the angle of one pixel of the working image there.
struct KeypointDirection {
  Eigen::Vector3f direction;
  float radians_per_pixel;
};

std::vector<KeypointDirection> DirectionsOf(const SceneImage& image, const Lens& lens,
                                            const CameraPose& pose) {
  std::vector<KeypointDirection> directions;
  directions.reserve(image.keypoints.size());
  for (const Keypoint& keypoint : image.keypoints) {
    const Bearing bearing = lens.Unproject({keypoint.x, keypoint.y});
    const double solid_angle = bearing.derivative_by_x.cross(bearing.derivative_by_y).norm();
    directions.push_back({(pose.rotation.transpose() * bearing.ray).cast<float>(),
                          static_cast<float>(image.pixel_size * std::sqrt(solid_angle))});
  }
  return directions;
}

// Leaves the pair no inliers at all if most of its unguided ones disagree.
void KeepAgreeingInliers(MatchedPair& pair, const Eigen::Vector3f& baseline,
                         std::span<const KeypointDirection> first,
                         std::span<const KeypointDirection> second) {
  constexpr auto kMaxSquaredError =
      static_cast<float>(kMaxReprojectionError * kMaxReprojectionError);
  const std::size_t unguided_before = pair.unguided_count;
  pair.KeepInliersIf([&](Match inlier) {
    const KeypointDirection& a = first[inlier.first];
    const KeypointDirection& b = second[inlier.second];
    const Eigen::Vector3f normal_of_a = baseline.cross(a.direction);
    const float residual = normal_of_a.dot(b.direction);
    const float squared_gradient =
        (b.radians_per_pixel * normal_of_a).squaredNorm() +
        (a.radians_per_pixel * baseline.cross(b.direction)).squaredNorm();
    return residual * residual <= kMaxSquaredError * squared_gradient;
  });
  if (pair.unguided_count < kMinShareOfAgreeingInliers * unguided_before)
    pair = {pair.first, pair.second};
}

}  // namespace

std::vector<MatchedPair> KeepInliersThatAgreeWithPoses(const Scene& scene,
                                                       std::span<const ScenePair> pairs,
                                                       const Reconstruction& reconstruction,
                                                       int threads) {
  const std::vector<BundleImage>& images = reconstruction.bundle.images;
  const std::vector<Lens> lenses = LensesOf(reconstruction.bundle.cameras);
  std::vector<std::vector<KeypointDirection>> directions(images.size());
  OpenMpParallelFor(images.size(), threads, [&](std::size_t i) {
    if (reconstruction.IsPlaced(i))
      directions[i] = DirectionsOf(scene.images[i], lenses[images[i].camera], images[i].pose);
  });
  std::vector<MatchedPair> kept(pairs.size());
  OpenMpParallelFor(kept.size(), threads, [&](std::size_t i) {
    const MatchedPair& verified = pairs[i].matches;
    if (!reconstruction.IsPlaced(verified.first) || !reconstruction.IsPlaced(verified.second))
      return;
    MatchedPair& pair = kept[i] = verified;
    const Eigen::Vector3d baseline =
        images[pair.second].pose.centre - images[pair.first].pose.centre;
    KeepAgreeingInliers(pair, baseline.normalized().cast<float>(), directions[pair.first],
                        directions[pair.second]);
  });
  std::erase_if(kept, [](const MatchedPair& pair) { return pair.inliers.empty(); });
  return kept;
}

}  // namespace tiepoint
