#pragma once

// The rounds after the first, which learn from the pairs that were tried.

#include <span>

#include "pairing/collection.h"

namespace tiepoint {

constexpr int kFollowUpRounds = 6;

struct TriedPair {
  IndexPair images;
  // For each image, a bit for each of its 64 cells that holds an inlier; zero if the pair failed.
  std::array<std::uint64_t, 2> cells;
};

// Untried pairs that see the same part of a third image, and some that might join separate groups.
// `round` counts from 1. The result is sorted, and empty when there is no more to try.
IndexPairs PlanFollowUp(const Collection& images, std::span<const TriedPair> tried, int round);

}  // namespace tiepoint
