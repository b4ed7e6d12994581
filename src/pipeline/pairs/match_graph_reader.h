#pragma once

#include "multiview/match_graph.h"
#include "store/store.h"

namespace tiepoint {

// Returns the graph of the pairs' `inliers`, which are in the stored order. Its own order follows
// that of `images` alone, so nothing in it depends on ids.
MatchGraph ReadMatchGraph(std::span<const ImageId> images, std::span<const ImagePair> pairs,
                          std::vector<Matches> inliers, Store& store, int threads);

}  // namespace tiepoint
