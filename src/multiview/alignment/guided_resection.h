#pragma once

#include "multiview/alignment/projection_search.h"

namespace tiepoint {

// Tells whether `other` is a different pose that has nearly as many inliers as `best`.
bool IsRivalOf(const PoseHypothesis& best, const PoseHypothesis& other);

// Finds the pose of the search's image from `seeds`, which are its verified matches with the
// search's points and may be too few for Resect(). The camera's free intrinsics are refined too.
// Returns nothing unless one pose alone finds more matches than chance would, and those fix it.
std::optional<PoseHypothesis> ResectWithGuidance(const BundleCamera& camera,
                                                 std::span<const PointMatch> seeds,
                                                 ProjectionSearch& search);

}  // namespace tiepoint
