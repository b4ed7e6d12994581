#pragma once

#include <Eigen/Geometry>
#include <span>

#include "geometry/cameras/view.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Tells whether a contradicted pair's inliers also fit a pose whose rotation is well within
// the tolerance of the expected one. If they do, they are sound, and the pair's own pose was merely
// one of several that fit, as happens on a plane or in a narrow overlap.
bool FitsExpectedRotation(const View& first, const View& second, std::span<const Match> inliers,
                          const Eigen::Quaterniond& expected_rotation, double tolerance_radians,
                          const VerifyOptions& options);

}  // namespace tiepoint
