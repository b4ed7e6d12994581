#pragma once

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

// The base of a back end whose device only finds nearest neighbours. The host applies the
// thresholds to a forward search, and then searches in reverse from only the features it matched.
class ForwardReverseMatchingBackend : public MatchingBackend {
 public:
  explicit ForwardReverseMatchingBackend(const MatchAcceptance& acceptance)
      : acceptance_(acceptance) {}

  std::vector<std::vector<ScoredMatch>> Search(std::span<const DescriptorSetPair> pairs) final;

 private:
  // Returns the number of descriptors in a set that this back end loaded.
  virtual std::size_t DescriptorCount(const LoadedDescriptorSet& set) const = 0;

  // Returns the two nearest targets of each query that `query_indices` lists. For a query whose
  // nearest target fails the thresholds, any result that fails them too will do.
  virtual std::vector<TwoNearestTargets> FindNearest(
      const DescriptorSetPair& pair, MatchDirection direction,
      std::span<const std::uint32_t> query_indices) = 0;

  // Searches in reverse as FindNearest() does, but may leave out the targets whose product with
  // query i, on the common scale, is below `min_dots[i]`.
  virtual std::vector<TwoNearestTargets> FindRivals(const DescriptorSetPair& pair,
                                                    std::span<const std::uint32_t> query_indices,
                                                    std::span<const std::int32_t> /*min_dots*/) {
    return FindNearest(pair, MatchDirection::kReverse, query_indices);
  }

  std::vector<ScoredMatch> SearchOnePair(const DescriptorSetPair& pair);

  const MatchAcceptance& acceptance_;
};

}  // namespace tiepoint
