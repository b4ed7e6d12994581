#pragma once

#include "multiview/alignment/global_orientation.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Tells whether a group's images were all taken from one spot. The pairs alone cannot tell: a few
// of a panorama's pass for views of a plane, and with a wrong focal length a small circle of
// centres then fits all the tracks closely.
bool IsPanorama(const Scene& scene, std::span<const ScenePair> pairs,
                const GlobalOrientation& orientation, const MeasuredTracks& tracks,
                const AlignmentRuntime& runtime);

}  // namespace tiepoint
