#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Returns the pairs of placed images, each with only the inliers that agree with the two poses. A
// pair most of whose inliers disagree is false, and is left out.
//
// Tracks that are built from these are longer and purer than the first ones, in which false matches
// joined different points, and the resulting clashes cut true matches.
std::vector<MatchedPair> KeepInliersThatAgreeWithPoses(const Scene& scene,
                                                       std::span<const ScenePair> pairs,
                                                       const Reconstruction& reconstruction,
                                                       int threads);

}  // namespace tiepoint
