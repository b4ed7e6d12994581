#pragma once

// These steps serve a back end whose device only finds nearest neighbours. The host applies the
// thresholds to a forward search, and then searches in reverse from only the features it matched.

#include "matching/backends.h"

namespace tiepoint {

// A query's two highest dot products so far, and the index of the target that gave the higher.
struct TwoNearestTargets {
  std::int32_t best_dot = 0;
  std::int32_t runner_up_dot = 0;
  std::uint32_t best_target = 0;

  // Takes the dot product with one more target into account.
  TIEPOINT_INLINE void Add(std::int32_t dot, std::uint32_t target) {
    best_target = dot > best_dot ? target : best_target;
    runner_up_dot = Max(runner_up_dot, Min(best_dot, dot));
    best_dot = Max(best_dot, dot);
  }
};

// Returns the matches of the forward search's queries whose nearest targets pass the thresholds.
std::vector<ScoredMatch> MatchesThatPass(const MatchAcceptance& acceptance,
                                         const DescriptorSetPair& pair,
                                         std::span<const TwoNearestTargets> forward);

// Returns the second feature of each match. Those are the queries of the reverse search.
std::vector<std::uint32_t> ChosenTargetsOf(std::span<const ScoredMatch> matches);

// Returns the matches that pass the cross-check. `reverse` has the nearest targets of their
// ChosenTargetsOf().
std::vector<ScoredMatch> MutualMatches(const MatchAcceptance& acceptance,
                                       const DescriptorSetPair& pair,
                                       std::span<const ScoredMatch> matches,
                                       std::span<const TwoNearestTargets> reverse);

}  // namespace tiepoint
