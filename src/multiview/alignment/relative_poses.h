#pragma once

#include "geometry/verification/verify.h"
#include "multiview/alignment/scene.h"

namespace tiepoint {

// Fits two-view models to a pair's inliers, with the scene's cameras as they are now.
Verification FitTwoViewModels(const Scene& scene, const MatchedPair& pair);

// Estimates the pose of each pair that has none. A pair whose inliers fit no model stays without.
void EstimateMissingPoses(const Scene& scene, std::span<ScenePair> pairs, int threads);

// Returns the parallax, in radians, that a tenth of a pair's inliers reach. The others may be of a
// distant background. It is 0 for a pure rotation, and for a pair with no pose.
double ParallaxOfForeground(const Scene& scene, const ScenePair& pair);

}  // namespace tiepoint
