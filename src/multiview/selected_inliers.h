#pragma once

#include "multiview/tracks.h"

namespace tiepoint {

// COLMAP's mappers ignore a pair with fewer inliers than this.
constexpr std::size_t kMinInliersForMappers = 15;

// Returns the graph's pairs, each with only the inliers that lie within a selected track.
//
// There is one exception. If cutting clashes has left a pair too few inliers for a mapper, and
// nothing else joins its two images, it gets back as many as it lacks. A few clashes do less harm
// than a model in two pieces.
std::vector<MatchedPair> KeepInliersOfTiePoints(MatchGraph graph, const Tracks& tracks,
                                                std::span<const std::uint8_t> is_selected,
                                                int threads);

}  // namespace tiepoint
