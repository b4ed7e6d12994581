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

// Returns the groups of images that are mirrored against the others. A group is held together by
// strong pairs, and the largest is taken to be the right way round.
std::vector<std::vector<std::size_t>> FindMirroredGroups(const MatchGraph& graph,
                                                         const TrialMatcher& count_matches,
                                                         int threads);

}  // namespace tiepoint
