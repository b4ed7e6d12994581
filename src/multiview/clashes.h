#pragma once

#include "multiview/tracks.h"

namespace tiepoint {

// Cuts each connected component that has two keypoints in one image, as BuildTracks() describes.
// Its features get the lowest FeatureId of their part as their new `roots`. Returns false if no
// component clashes.
bool CutClashingComponents(const MatchGraph& graph, const Tracks& components,
                           std::span<FeatureId> roots, int threads);

}  // namespace tiepoint
