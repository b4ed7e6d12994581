#pragma once

#include <functional>
#include <span>

#include "geometry/cameras/view.h"
#include "multiview/contradictions.h"

namespace tiepoint {

// Tells whether a pair's inliers fill no more of either image than a long lens would show. Such a
// narrow pair fits many rotations nearly alike, so its own may be far off.
bool IsNarrowPair(const View& first, const View& second, std::span<const Match> inliers);

// The rotations of a view graph's images, and the edges that disagree with them.
struct RotationCheck {
  GlobalRotations rotations;
  std::vector<RotationContradiction> contradictions;
};

// Averages the rotations so that narrow pairs cannot outvote a wide one. `is_narrow` takes the
// index of an edge. It may be slow, as it is asked only about the edges near a contradiction, and
// it is called from several threads.
RotationCheck CheckRotations(const ViewGraph& graph,
                             const std::function<bool(std::size_t)>& is_narrow, int threads);

}  // namespace tiepoint
