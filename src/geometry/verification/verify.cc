#include "geometry/verification/verify.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "geometry/verification/choose_model.h"
#include "geometry/verification/collect_inliers.h"
#include "geometry/verification/estimate.h"
#include "geometry/verification/filter.h"
#include "geometry/verification/significance.h"
#include "geometry/verification/stored_geometry.h"

namespace tiepoint {
namespace {

void RequireValidKeypointIndices(const View& first, const View& second,
                                 std::span<const Match> matches) {
  for (const Match& match : matches) {
    if (match.first >= first.keypoints.size() || match.second >= second.keypoints.size()) {
      Fail("a match joins keypoints {} and {}, but the images have {} and {}", match.first,
           match.second, first.keypoints.size(), second.keypoints.size());
    }
  }
}

FocalLengthCertainty LowerFocalCertaintyOf(const View& first, const View& second) {
  if (IsSpherical(first.camera->model) && IsSpherical(second.camera->model))
    return FocalLengthCertainty::kExact;
  if (!first.camera->focal_known || !second.camera->focal_known)
    return FocalLengthCertainty::kGuessed;
  if (!first.focal_trusted || !second.focal_trusted) return FocalLengthCertainty::kFromExif;
  return FocalLengthCertainty::kMeasured;
}

Correspondences WeightedBearings(const View& first, const View& second,
                                 const FilteredMatches& filtered, const VerifierTuning& tuning) {
  Correspondences bearings(first, second, filtered.matches, tuning);
  for (int i = 0; i < bearings.size(); ++i)
    bearings.SetScoreWeight(i, filtered.evidence[i].msac_weight);
  return bearings;
}

// Returns the result for a pair that had enough raw matches, but no geometry.
Verification RejectedPairResult(const PairMatchCounts& counts, const VerifyOptions& options) {
  const bool blames_overlay = counts.on_overlay >= options.min_inliers;
  return {blames_overlay ? PairOutcome::kOverlay : PairOutcome::kNoConsistentGeometry, {}, counts};
}

// Returns nothing if chance could explain the model, unless the matches are known to lie in
// patches.
std::optional<Verification> VerifyFilteredMatches(const View& first, const View& second,
                                                  const FilteredMatches& filtered,
                                                  const VerifyOptions& options,
                                                  const VerifierTuning& tuning) {
  if (filtered.matches.empty()) return RejectedPairResult(filtered.counts, options);

  // 2. Estimate the models.
  const Correspondences bearings = WeightedBearings(first, second, filtered, tuning);
  const TwoViewFitProblem problem{
      .matches = bearings,
      .sampling_pool_size = filtered.sampling_pool_size,
      .is_sampling_pool_coherent = filtered.filter != MatchFilter::kNone,
      .focal_certainty = LowerFocalCertaintyOf(first, second),
      .options = options,
      .tuning = tuning};
  ModelEstimates estimates = EstimateModels(problem);

  // 3. Choose the model, and test it against chance.
  const TwoViewFit fit = ChooseModel(problem, std::move(estimates));
  if (filtered.filter != MatchFilter::kAffinePatches &&
      std::ssize(fit.inliers) >= options.min_inliers &&
      !IsSupportBeyondChance(first, second, filtered.matches, problem, fit)) {
    return std::nullopt;
  }

  // 4. Collect the inliers.
  CollectedInliers inliers = CollectInliers(first, second, filtered, problem, fit);
  PairMatchCounts counts = filtered.counts;
  counts.inliers = static_cast<int>(inliers.matches.size());
  if (!inliers.are_enough_to_verify_pair) return RejectedPairResult(counts, options);

  TwoViewGeometry geometry = ToPixelGeometry(fit.models, *first.camera, *second.camera);
  geometry.inliers = std::move(inliers.matches);
  if (filtered.filter == MatchFilter::kNone) counts.coherent = counts.inliers;
  return Verification{PairOutcome::kVerified, std::move(geometry), counts, fit.models};
}

}  // namespace

Verification VerifyPair(const View& first, const View& second, std::span<const Match> matches,
                        const VerifyOptions& options, const VerifierTuning& tuning) {
  RequireValidKeypointIndices(first, second, matches);
  if (std::ssize(matches) < options.min_inliers) {
    const std::size_t fewest = std::min(first.keypoints.size(), second.keypoints.size());
    const bool few_features = std::cmp_less(fewest, options.min_inliers);
    return {few_features ? PairOutcome::kTooFewFeatures : PairOutcome::kTooFewMatches, {}, {}};
  }

  // 1. Filter the matches.
  const FilteredMatches filtered = FilterMatches(first, second, matches, options, tuning);
  std::optional<Verification> result =
      VerifyFilteredMatches(first, second, filtered, options, tuning);
  const bool has_many_matches =
      std::ssize(matches) - filtered.counts.on_overlay >= tuning.patches.min_matches;
  if (result && (result->outcome == PairOutcome::kVerified || !has_many_matches))
    return std::move(*result);
  if (tuning.patches.enabled) return VerifyPairByPatches(first, second, matches, options, tuning);
  return RejectedPairResult(filtered.counts, options);
}

Verification VerifyPairByPatches(const View& first, const View& second,
                                 std::span<const Match> candidates, const VerifyOptions& options,
                                 const VerifierTuning& tuning) {
  RequireValidKeypointIndices(first, second, candidates);
  const FilteredMatches filtered =
      FilterMatchesByPatches(first, second, candidates, options, tuning);
  return VerifyFilteredMatches(first, second, filtered, options, tuning).value_or(Verification());
}

}  // namespace tiepoint
