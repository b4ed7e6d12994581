#pragma once

// Minimal solvers. Each takes a batch of samples, which those that cost most solve in vectors, and
// returns the models of all. A degenerate sample gives none, or one that nothing else supports.

#include "geometry/models.h"

namespace tiepoint {

constexpr int kBatchSamples = 4;

template <std::size_t kPairs>
using SampleBatch = std::array<std::array<RayPair, kPairs>, kBatchSamples>;

Solutions<Homography, kBatchSamples> SolveHomography(const SampleBatch<4>& samples);

Solutions<Fundamental, 3 * kBatchSamples> SolveFundamental(const SampleBatch<7>& samples);

// From a plane's homography and two matches off the plane.
Solutions<Fundamental, kBatchSamples> SolveParallax(const Homography& plane,
                                                    const SampleBatch<2>& samples);

// Only poses with their sample in front of both cameras, give or take `tolerance` radians of
// parallax.
Solutions<Pose, 10 * kBatchSamples> SolvePose(const SampleBatch<5>& samples, double tolerance);

}  // namespace tiepoint
