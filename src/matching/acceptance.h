#pragma once

// Decides whether a nearest neighbour is a match, and ranks the matches.
//
// The distance between two descriptors is the angle between them. A query's nearest target must be
// within `max_distance`, and nearer than `ratio` times the second nearest (Lowe, "Distinctive image
// features from scale-invariant keypoints", 2004, section 7.1). Back ends work in integer dot
// products alone and look both thresholds up in one table, so they agree exactly.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "matching/embedding.h"
#include "matching/match_rule.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Returns whether a query's nearest target passes the distance and ratio tests. `best_dot` and
// `runner_up_dot` are its two highest dot products, or 0 where there are too few targets. A tie for
// the best never passes, so it does not matter which of the tied targets a search reports.
TIEPOINT_INLINE bool PassesDistanceAndRatioTests(const std::int32_t* runner_up_limit_by_best_dot,
                                                 DescriptorEmbedding embedding, int best_dot,
                                                 int runner_up_dot) {
  return DotOnCommonScale(embedding, runner_up_dot) <
         runner_up_limit_by_best_dot[DotOnCommonScale(embedding, best_dot)];
}

// A match, with the two highest dot products of its first feature.
struct alignas(16) ScoredMatch {
  Match match;
  std::int32_t best_dot;
  std::int32_t runner_up_dot;
};

// The matching options, turned into tables by dot product on the common scale.
class MatchAcceptance {
 public:
  explicit MatchAcceptance(const MatchOptions& options);

  // Returns the table for PassesDistanceAndRatioTests(). A query whose best dot product is d passes
  // if its runner-up's is below element d.
  std::span<const std::int32_t> runner_up_limit_by_best_dot(MatchRule rule) const {
    return limits_by_rule_[static_cast<std::size_t>(rule)];
  }

  // Returns the ratio of MatchRule::kByOptions.
  double ratio() const { return options_.ratio; }

  bool cross_check(MatchRule rule) const {
    return options_.cross_check || rule == MatchRule::kMutualNearest;
  }

  // Sorts matches by the ratio of their two distances and then by their first feature, and returns
  // the first `max_matches` of them.
  Matches Rank(std::span<const ScoredMatch> matches, DescriptorEmbedding embedding) const;

 private:
  MatchOptions options_;
  // Element d is the distance, in radians, that a dot product of d stands for.
  std::vector<double> angle_rad_by_dot_;
  std::array<std::vector<std::int32_t>, kMatchRules.size()> limits_by_rule_;
};

}  // namespace tiepoint
