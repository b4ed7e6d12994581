#pragma once

// A mirrored photo of anything symmetric matches the other photos, and may fit one pose in all its
// pairs. But it matches them weakly, and would match far better if it were mirrored back.

#include <functional>

#include "multiview/match_graph.h"

namespace tiepoint {

enum class Handedness : std::uint8_t { kSame, kOpposite };

// Returns the number of matches between a few features of a pair's images, with one of them
// mirrored for kOpposite. Several threads may call it at once.
using TrialMatcher = std::function<std::size_t(const MatchedPair&, Handedness)>;

// Marks the images that are mirrored against most of those that pairs connect them with.
std::vector<bool> FindMirroredImages(const MatchGraph& graph, const TrialMatcher& count_matches,
                                     int threads);

}  // namespace tiepoint
