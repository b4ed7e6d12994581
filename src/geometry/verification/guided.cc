#include "geometry/verification/guided.h"

#include "geometry/estimation/refine.h"
#include "geometry/estimation/scoring.h"
#include "geometry/verification/affine_agreement.h"
#include "geometry/verification/overlay.h"
#include "geometry/verification/still_matches.h"
#include "geometry/verification/stored_geometry.h"

namespace tiepoint {
namespace {

// A plane does not determine a fundamental matrix, so refitting would only let it drift.
bool AreModelsWorthRefitting(const TwoViewModels& models) {
  return models.pure_rotation || models.fundamental_is_from_pose || !models.homography;
}

// Refits a pair's models to more of its matches, and returns the indices of those that lie close.
Indices RefitModels(const Correspondences& matches, double max_error_px,
                    const VerifierTuning& tuning, TwoViewModels& models) {
  const double threshold_px = tuning.estimation.threshold_per_max_error * max_error_px;
  const RefineOptions options{
      .loss_scale_px = tuning.estimation.final_loss_scale_per_threshold * threshold_px,
      .max_iterations = tuning.guided.max_iterations};
  if (models.pure_rotation) {
    const FocalScaleRange fixed_focal_scale{models.pure_rotation->focal_scale,
                                            models.pure_rotation->focal_scale};
    models.pure_rotation = Refine(*models.pure_rotation, matches, options, fixed_focal_scale);
    models.homography = models.pure_rotation->AsHomography();
    return Inliers(*models.homography, matches, max_error_px);
  }
  const double close_px = tuning.collection.close_per_max_error * max_error_px;
  if (models.pose && models.fundamental_is_from_pose) {
    models.pose = Refine(*models.pose, matches, options);
    models.fundamental = {models.pose->Essential()};
    return Inliers(*models.pose, matches, close_px);
  }
  if (!models.fundamental) return {};
  if (AreModelsWorthRefitting(models))
    models.fundamental = Refine(*models.fundamental, matches, options);
  return Inliers(*models.fundamental, matches, close_px);
}

}  // namespace

void AcceptGuidedMatches(const View& first, const View& second, std::span<const Match> guided,
                         const VerifyOptions& options, Verification& verified,
                         const VerifierTuning& tuning) {
  Matches inliers = std::move(verified.geometry.inliers);
  // Bytes are quicker to set than bits, whose neighbours must be read first.
  std::vector<std::uint8_t> first_taken(first.keypoints.size());
  std::vector<std::uint8_t> second_taken(second.keypoints.size());
  for (const Match& match : inliers) {
    first_taken[match.first] = 1;
    second_taken[match.second] = 1;
  }
  // The old inliers come first, and stay. They serve as neighbours, and anchor the refit.
  Matches all = inliers;
  Matches storage;
  const std::span<const Match> moving =
      WithoutStillMatches(first, second, guided, options.min_motion, storage);
  for (const Match& match : WithoutOverlay(first, second, moving, tuning.overlay)) {
    if ((first_taken[match.first] | second_taken[match.second]) == 0) all.push_back(match);
  }
  const std::vector<MatchNeighbourCounts> neighbours =
      CountNeighbours(first, second, all, tuning.agreement, static_cast<int>(inliers.size()));
  std::size_t kept = inliers.size();
  for (std::size_t i = kept; i < all.size(); ++i) {
    if (neighbours[i].affine_consistent >= tuning.guided.min_agreement) all[kept++] = all[i];
  }
  all.resize(kept);
  if (kept > inliers.size()) {
    if (!AreModelsWorthRefitting(verified.models))
      all.erase(all.begin(), all.begin() + std::ssize(inliers));
    const std::size_t old_count = all.size() - (kept - inliers.size());
    const Correspondences bearings(first, second, all, tuning);
    for (const std::size_t index :
         RefitModels(bearings, options.max_error, tuning, verified.models)) {
      if (index >= old_count) inliers.push_back(all[index]);
    }
    verified.geometry = ToPixelGeometry(verified.models, *first.camera, *second.camera);
  }
  verified.counts.guided = static_cast<int>(inliers.size());
  verified.geometry.inliers = std::move(inliers);
}

}  // namespace tiepoint
