// Each pair's pose is estimated afresh under a ladder of focal lengths, and each of those gets the
// pair's vote for it or against it by comparing its MSAC loss with the prior's. Nothing is
// optimised, so pairs of different cameras can vote too.

#include "geometry/calibration/prior_check.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>

#include "base/even_sample.h"
#include "base/workers.h"
#include "geometry/calibration/camera_changes.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/estimation/scoring.h"
#include "geometry/verification/choose_model.h"
#include "geometry/verification/verify.h"

namespace tiepoint {
namespace {

// A pair votes only if it has enough inliers, and those are thinned to bound the work.
constexpr std::size_t kMinInliersToVoteOnFocal = 20;
constexpr std::size_t kMaxInliersPerVotingPair = 160;
// The focal lengths that are tried run from 0.25 to 4.5 times the image's long side, leaving out
// those within a factor of `kMinCandidateToPriorFocalRatio` of the prior.
constexpr double kMinCandidateFocalPerImageLongSide = 0.25;
constexpr double kRatioBetweenCandidateFocals = 1.25;
constexpr int kCandidateFocalCount = 14;
constexpr double kMinCandidateToPriorFocalRatio = 1.5;
// One focal length fits a pair clearly better than another if its loss is below this share of the
// other's by more than the noise floor.
constexpr double kMaxLossRatioForClearlyBetterFit = 0.6;
constexpr double kMsacLossNoiseFloor = 0.01;
// This share of the pairs must fit clearly better, beyond twice those that fit clearly worse.
constexpr double kMinNetVoteShareToRefuteFocalPrior = 0.2;
// One pair alone may be a false one, and so cannot refute a prior.
constexpr int kMinPairsToRefuteFocalPrior = 2;

bool IsClearlyLowerLoss(double loss, double other) {
  return loss < kMaxLossRatioForClearlyBetterFit * other - kMsacLossNoiseFloor;
}

// Returns the factors that turn the camera's focal length into those that are tried.
std::vector<double> CandidateFocalScales(const Camera& camera) {
  std::vector<double> focal_scales;
  double focal_scale = kMinCandidateFocalPerImageLongSide * std::max(camera.width, camera.height) /
                       MeanFocal(camera);
  for (int i = 0; i < kCandidateFocalCount; ++i, focal_scale *= kRatioBetweenCandidateFocals) {
    if (std::max(focal_scale, 1 / focal_scale) >= kMinCandidateToPriorFocalRatio)
      focal_scales.push_back(focal_scale);
  }
  return focal_scales;
}

// Holds one pair's inliers, and compares focal lengths by how well they fit those.
class FocalPriorPairTest {
 public:
  explicit FocalPriorPairTest(const CalibrationPair& pair) : pair_(pair) {
    // The inliers of a fundamental matrix do not depend on the focal lengths.
    Camera first = *pair.first.camera;
    Camera second = *pair.second.camera;
    first.focal_known = second.focal_known = false;
    const Matches all = VerifyPair(WithCamera(pair.first, first), WithCamera(pair.second, second),
                                   pair.matches, pair.options)
                            .geometry.inliers;
    inliers_ = EvenSample(all, kMaxInliersPerVotingPair);
    if (HasEnoughInliers()) loss_at_prior_focal_ = MsacLossOfBestPose(1, 1);
  }

  bool HasEnoughInliers() const { return inliers_.size() >= kMinInliersToVoteOnFocal; }

  // Tells whether any focal length could fit clearly better than the prior. None does better than a
  // free fundamental matrix, so one fit is enough to know.
  bool AnotherFocalMayFitBetter() const {
    return HasEnoughInliers() &&
           IsClearlyLowerLoss(MsacLossOfBestModel(1, 1, FocalLengthCertainty::kGuessed),
                              loss_at_prior_focal_);
  }

  // Returns, for each focal scale of the first camera, 1 if it fits clearly better than the prior,
  // -1 if clearly worse, and otherwise 0.
  std::vector<int> VoteOnFocalScales(std::span<const double> focal_scales) const {
    std::vector<int> votes(focal_scales.size());
    if (!HasEnoughInliers()) return votes;
    const bool is_mixed = pair_.first.camera != pair_.second.camera;
    // A pair that a change to the other camera alone explains better says nothing against this one.
    double loss_by_other = loss_at_prior_focal_;
    if (is_mixed && !IsSpherical(pair_.second.camera->model)) {
      for (const double focal_scale : CandidateFocalScales(*pair_.second.camera))
        loss_by_other = std::min(loss_by_other, MsacLossOfBestPose(1, focal_scale));
    }
    for (std::size_t i = 0; i < focal_scales.size(); ++i) {
      // The same editor may have spoiled both cameras' tags alike.
      double loss = MsacLossOfBestPose(focal_scales[i], focal_scales[i]);
      if (is_mixed) loss = std::min(loss, MsacLossOfBestPose(focal_scales[i], 1));
      if (IsClearlyLowerLoss(loss, loss_at_prior_focal_) && loss < loss_by_other) votes[i] = 1;
      if (IsClearlyLowerLoss(loss_at_prior_focal_, loss)) votes[i] = -1;
    }
    return votes;
  }

 private:
  static View WithCamera(View view, const Camera& camera) {
    view.camera = &camera;
    return view;
  }

  double MsacLossOfBestPose(double first_focal_scale, double second_focal_scale) const {
    return MsacLossOfBestModel(first_focal_scale, second_focal_scale,
                               FocalLengthCertainty::kMeasured);
  }

  // Returns the mean MSAC loss, from 0 to 1, of the best model after both focal lengths are scaled.
  // The model is a fundamental matrix if `focal` says that the focal lengths are guessed.
  double MsacLossOfBestModel(double first_focal_scale, double second_focal_scale,
                             FocalLengthCertainty focal) const {
    const Camera first = WithScaledFocal(*pair_.first.camera, first_focal_scale);
    const Camera second = WithScaledFocal(*pair_.second.camera, second_focal_scale);
    const Correspondences bearings(WithCamera(pair_.first, first), WithCamera(pair_.second, second),
                                   inliers_);
    const TwoViewModels models = FitModelsToInliers(bearings, focal, pair_.options);
    const double threshold_px = pair_.options.max_error / 2;
    double score = 0;
    if (models.pure_rotation) {
      score = MsacScore(models.pure_rotation->AsHomography(), bearings, threshold_px);
    } else if (focal != FocalLengthCertainty::kGuessed && models.pose) {
      score = MsacScore(*models.pose, bearings, threshold_px);
    } else if (models.fundamental) {
      score = MsacScore(*models.fundamental, bearings, threshold_px);
    }
    return 1 - score / bearings.size();
  }

  const CalibrationPair& pair_;
  Matches inliers_;
  double loss_at_prior_focal_ = 0;
};

}  // namespace

bool MatchesRefuteFocalPrior(std::span<const CalibrationPair> pairs, int threads) {
  std::vector<std::unique_ptr<FocalPriorPairTest>> tests(pairs.size());
  std::atomic<int> usable = 0;
  std::atomic<int> suspicious = 0;
  ParallelFor(pairs.size(), threads, [&](std::size_t i) {
    tests[i] = std::make_unique<FocalPriorPairTest>(pairs[i]);
    usable += tests[i]->HasEnoughInliers() ? 1 : 0;
    suspicious += tests[i]->AnotherFocalMayFitBetter() ? 1 : 0;
  });
  if (usable < kMinPairsToRefuteFocalPrior ||
      suspicious < kMinNetVoteShareToRefuteFocalPrior * usable)
    return false;
  const std::vector<double> focal_scales = CandidateFocalScales(*pairs.front().first.camera);
  std::vector<std::vector<int>> votes(pairs.size());
  ParallelFor(pairs.size(), threads,
              [&](std::size_t i) { votes[i] = tests[i]->VoteOnFocalScales(focal_scales); });
  for (std::size_t focal_scale = 0; focal_scale < focal_scales.size(); ++focal_scale) {
    int majority = 0;
    for (const std::vector<int>& of_pair : votes) {
      if (of_pair[focal_scale] > 0) majority += 1;
      if (of_pair[focal_scale] < 0) majority -= 2;
    }
    if (majority >= kMinNetVoteShareToRefuteFocalPrior * usable) return true;
  }
  return false;
}

}  // namespace tiepoint
