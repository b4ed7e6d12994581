#pragma once

#include "multiview/tracks.h"

namespace tiepoint {

// A pair keeps at least this many of its inliers that lie within tracks, or all of those. That is
// what COLMAP needs to register an image, and twice what it needs to use a pair.
constexpr std::size_t kMinTiePointsPerPair = 30;

// Selects the tracks that a mapper is to get, and returns 1 for each of them and 0 for the others.
// The images get about `observations_per_image` each. None gets fewer than three quarters of that,
// unless it keeps all its tracks. The result does not depend on the number of threads.
std::vector<std::uint8_t> SelectTiePoints(const MatchGraph& graph, const Tracks& tracks,
                                          int observations_per_image, int threads);

}  // namespace tiepoint
