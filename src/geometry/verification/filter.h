#pragma once

// Step 1 of verification: dropping, ranking and weighting the raw matches, before any model is
// fitted.

#include <cstdint>
#include <span>
#include <vector>

#include "base/pair_counts.h"
#include "geometry/cameras/view.h"
#include "geometry/verifier_tuning.h"
#include "tiepoint/options.h"

namespace tiepoint {

// This holds the original position, the affine agreement and the MSAC weight of a match that
// passed FilterMatches().
struct MatchEvidence {
  // Sorting by this restores the order of the raw matches.
  int position_in_raw_order;
  // This is the match's affine agreement, or 0 if that is unknown. It is 1 in an affine patch.
  int agreeing_neighbours = 0;
  // This is the match's weight in the MSAC score. The mean over the pool is 1.
  float msac_weight = 1;
};

// The test that a pair's matches have passed, besides the ratio test.
enum class MatchFilter : std::uint8_t {
  // They have passed none, as when the keypoints lack the scales and angles that agreement needs.
  kNone,
  kAffineAgreement,
  // All lie in affine patches, which chance cannot explain.
  kAffinePatches,
};

// These are the matches to which models are fitted, likeliest first. There are none if too few
// pass the filter to verify the pair.
struct FilteredMatches {
  Matches matches;
  // This has one entry for each of `matches`.
  std::vector<MatchEvidence> evidence;
  // RANSAC should sample only this many of the first matches.
  int sampling_pool_size = 0;
  MatchFilter filter = MatchFilter::kNone;
  // The filter sets `on_overlay` and `coherent`.
  PairMatchCounts counts;
};

// Drops the matches on a still background or an overlay, and ranks and weights the rest by their
// affine agreement.
FilteredMatches FilterMatches(const View& first, const View& second, std::span<const Match> raw,
                              const VerifyOptions& options, const VerifierTuning& tuning);

// Drops the same matches, and also those that lie in no affine patch.
FilteredMatches FilterMatchesByPatches(const View& first, const View& second,
                                       std::span<const Match> raw, const VerifyOptions& options,
                                       const VerifierTuning& tuning);

}  // namespace tiepoint
