#pragma once

// Weighs each pair by what lies around its matches. Two copies of an object match as well as two
// views of one, but their surroundings do not (Zach et al., 2008; Heinly et al., 2014; Yan et al.,
// 2017).

#include "multiview/look_alikes/cell_motion.h"

namespace tiepoint {

// The first two members count grid cells, each for as much as it has features that match anywhere.
struct PairEvidence {
  // This counts the cells in which the pair has matches, and counts those most in which few other
  // pairs have any. A repeated object matches in the photos of every copy, and so counts little.
  double distinctiveness = 0;
  // This counts the cells that both images should show but in which they have no match, although
  // each matches other images there.
  double mismatch = 0;
  // A pair with a spherical photo has none.
  std::optional<CellMotion> main_motion = {};
};

// Returns the evidence for each of the graph's pairs, from its unguided inliers.
std::vector<PairEvidence> MeasurePairEvidence(const MatchGraph& graph, int threads);

}  // namespace tiepoint
