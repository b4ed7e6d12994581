#pragma once

#include "multiview/look_alikes/trust.h"

namespace tiepoint {

// A rejected pair is the rival of the least trusted pair on the tree's path between its images,
// since one of the two must be false. Returns the pairs of the tree that do not clearly beat all
// their rivals. `tree` and `rejected` are indices into the graph's pairs, most trusted first.
std::vector<std::size_t> FindPairsWithCloseRivals(const MatchGraph& graph,
                                                  std::span<const PairEvidence> evidence,
                                                  std::span<const PairTrust> trust,
                                                  std::span<const std::size_t> tree,
                                                  std::span<const std::size_t> rejected);

}  // namespace tiepoint
