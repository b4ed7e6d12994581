#pragma once

// Minimal solvers. A degenerate sample gives no solution, or one that nothing else supports.

#include <span>

#include "geometry/models.h"

namespace tiepoint {

Solutions<Homography, 1> SolveHomography(std::span<const RayPair, 4> sample);

Solutions<Fundamental, 3> SolveFundamental(std::span<const RayPair, 7> sample);

// From a plane's homography and two matches off the plane.
Solutions<Fundamental, 1> SolveParallax(const Homography& plane,
                                        std::span<const RayPair, 2> sample);

// Only poses with the sample in front of both cameras, give or take `tolerance` radians of
// parallax.
Solutions<Pose, 10> SolvePose(std::span<const RayPair, 5> sample, double tolerance);

}  // namespace tiepoint
