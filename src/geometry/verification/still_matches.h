#pragma once

#include <span>

#include "geometry/cameras/view.h"

namespace tiepoint {

// Returns the matches, in order, without those that have a keypoint on a still background, and
// without those that move by no more than VerifyOptions::min_motion.
Matches WithoutStillMatches(const View& first, const View& second, std::span<const Match> matches,
                            double min_motion_px);

}  // namespace tiepoint
