#pragma once

// What makes a nearest neighbour a match. Back ends work in integer dot products alone, and meet
// the thresholds through one table, so they agree exactly.

#include <cstdint>
#include <span>
#include <vector>

#include "matching/embedding.h"
#include "tiepoint/options.h"

namespace tiepoint {

// `best` and `runner_up` are the two highest dot products, or 0 where there are too few targets. A
// tie for the best never passes, so it does not matter which of the tied targets a search reports.
TIEPOINT_INLINE bool Passes(const std::int32_t* runner_up_limits, Embedding embedding, int best,
                            int runner_up) {
  return StandardDot(embedding, runner_up) < runner_up_limits[StandardDot(embedding, best)];
}

struct alignas(16) ScoredMatch {
  Match match;
  std::int32_t best;
  std::int32_t runner_up;
};

class Acceptance {
 public:
  explicit Acceptance(const MatchOptions& options);

  // For each standard product of the best, what the runner-up must stay below.
  std::span<const std::int32_t> runner_up_limits() const { return limits_; }

  bool cross_check() const { return options_.cross_check; }

  // Best ratio first, then by index, and no more than the options allow.
  Matches Rank(std::span<const ScoredMatch> matches, Embedding embedding) const;

 private:
  MatchOptions options_;
  std::vector<double> distances_;  // By dot product.
  std::vector<std::int32_t> limits_;
};

}  // namespace tiepoint
