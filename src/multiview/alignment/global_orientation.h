#pragma once

#include <Eigen/Core>

#include "multiview/alignment/scene.h"

namespace tiepoint {

struct GlobalOrientation {
  // Only the largest group of images that the pairs' rotations connect has rotations.
  std::vector<std::optional<Eigen::Matrix3d>> camera_from_world;
  // This has 1 for each pair whose inliers can be reconciled with those rotations, and else 0.
  std::vector<std::uint8_t> is_pair_consistent;
};

GlobalOrientation OrientImages(const Scene& scene, std::span<const ScenePair> pairs, int threads);

}  // namespace tiepoint
