#pragma once

// Verification finds a pair's two-view geometry among its raw matches, or rejects the pair.
// docs/verification.md explains the method.

#include <span>

#include "base/pair_counts.h"
#include "geometry/cameras/view.h"
#include "geometry/verification/two_view_fit.h"
#include "geometry/verifier_tuning.h"
#include "tiepoint/options.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// The result of verifying one pair.
struct Verification {
  PairOutcome outcome = PairOutcome::kNoConsistentGeometry;
  // This holds the matrices in pixels and the inliers. It is empty unless the pair is verified.
  TwoViewGeometry geometry;
  PairMatchCounts counts;
  // This is the same geometry on bearings, from which guided matching starts.
  TwoViewModels models = {};
};

// Verifies a pair whose raw matches come best first. The result is a function of the arguments
// alone. Throws if a match names a keypoint that its image does not have.
Verification VerifyPair(const View& first, const View& second, std::span<const Match> matches,
                        const VerifyOptions& options,
                        const VerifierTuning& tuning = kDefaultVerifierTuning);

// Does the same for candidates of which nearly all may be false, such as those of no ratio test.
Verification VerifyPairByPatches(const View& first, const View& second,
                                 std::span<const Match> candidates, const VerifyOptions& options,
                                 const VerifierTuning& tuning = kDefaultVerifierTuning);

}  // namespace tiepoint
