#pragma once

// What makes a nearest neighbour a match. Back ends work in integer dot products alone, and meet
// the thresholds through one table, so they agree exactly.

#include <cstdint>
#include <span>
#include <vector>

#include "base/inline.h"
#include "tiepoint/features.h"
#include "tiepoint/options.h"

namespace tiepoint {

// The dot product at distance 0. Rounding can take a product past it; the distance stays 0.
constexpr int kFullDot = kDescriptorNorm * kDescriptorNorm;

// `best` and `runner_up` are the two highest dot products, or 0 where there are too few targets. A
// tie for the best never passes, so it does not matter which of the tied targets a search reports.
TIEPOINT_INLINE bool Passes(const std::int32_t* runner_up_limits, int best, int runner_up) {
  return Min(runner_up, kFullDot) < runner_up_limits[Min(best, kFullDot)];
}

struct alignas(16) ScoredMatch {
  Match match;
  std::int32_t best;
  std::int32_t runner_up;
};

class Acceptance {
 public:
  explicit Acceptance(const MatchOptions& options);

  // For each best dot product up to kFullDot, what the runner-up must stay below.
  std::span<const std::int32_t> runner_up_limits() const { return limits_; }

  bool cross_check() const { return options_.cross_check; }

  // Best ratio first, then by index, and no more than the options allow.
  Matches Rank(std::span<const ScoredMatch> matches) const;

 private:
  MatchOptions options_;
  std::vector<double> distances_;  // By dot product.
  std::vector<std::int32_t> limits_;
};

}  // namespace tiepoint
