#pragma once

#include <optional>

#include "multiview/adjustment/clusters.h"

namespace tiepoint {

// Solves a reduced system that was linearised at the poses of `images`, and returns a step for each
// slot. Returns nothing if rounding has left the matrix indefinite, which more damping cures.
//
// A system of one cluster is solved exactly. A larger one is solved until nearly all the decrease
// in cost that it promises has been found.
std::optional<Eigen::VectorXd> SolveReducedSystem(const ReducedSystem& system,
                                                  const ImageClusters& clusters,
                                                  std::span<const BundleImage> images, int threads);

}  // namespace tiepoint
