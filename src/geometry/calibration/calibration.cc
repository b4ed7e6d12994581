// Self-calibration of one camera from pairs of its images.
//
// Each pair is verified with a fundamental matrix, whose inliers do not depend on the focal length.
// The focal length and one radial term are then chosen to minimise the robust epipolar error of
// those inliers under a pose for each pair; see lens_fit.h. Many motions fit any focal length, such
// as a pure translation, so the minimum is believed only if the cost rises on both sides of it.

#include "geometry/calibration/calibration.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "geometry/calibration/calibration_inliers.h"
#include "geometry/calibration/camera_changes.h"
#include "geometry/calibration/lens_fit.h"

namespace tiepoint {
namespace {

// Inliers are collected and the lens is fitted at most this many times.
constexpr int kMaxCalibrationRounds = 3;
// Inliers are collected again if the fitted distortion divides the pairs' cost by at least this.
constexpr double kMinCostRatioToRecollectInliers = 1.5;

// The matches determine the focal length if multiplying or dividing it by
// `kFocalScaleForSensitivityTest` multiplies the cost by more than `kMinCostRatioToPreferFocal`.
constexpr double kFocalScaleForSensitivityTest = 1.15;
constexpr double kMinCostRatioToPreferFocal = 1.1;
// A smaller rise of the mean will do, as in noisy video, if significantly more pairs rise by one of
// these factors than fall by it.
constexpr std::array kCostRatioThresholdsForSignTest{1.1, 1.5};
constexpr double kSignTestSignificanceLevel = 0.05;
// If the cost of most pairs rises by this factor, no test of significance is needed.
constexpr double kCostRatioToSkipSignTest = 1.25;
// A prior is kept if it is within 3%, or within 15% over the square root of the number of pairs:
// an off-centre principal point biases the estimate from a few pairs by several per cent.
constexpr double kFocalPriorRelativeTolerance = 0.03;
constexpr double kRelativeFocalBiasOfOnePair = 0.15;
// A radial term is kept only if it lowers the cost to less than this share.
constexpr double kMaxCostRatioToKeepRadialTerm = 0.97;

// A pair disagrees with the common lens if that costs this many times what its own fundamental
// matrix does.
constexpr double kMaxPoseToFundamentalCostRatio = 2.5;
// If more than this share of the pairs disagree, they do not come from one lens.
constexpr double kMaxShareOfPairsDisagreeingWithLens = 0.25;

// These focal lengths are in long sides of the image. The first go from a very wide lens to a short
// telephoto lens, and the second from a fisheye's whole circle to an ordinary lens.
constexpr std::array kFocalLengthGrid{0.33, 0.5, 0.75, 1.2, 1.9, 3.0};
constexpr std::array kFisheyeFocalLengthGrid{0.22, 0.29, 0.38, 0.5, 0.66, 0.9};

// Returns the best fit on a grid of focal lengths. The optimisation that follows can go beyond
// either end.
LensFit GridSearchFocalLength(const LensFit& start) {
  const Camera& camera = start.camera();
  LensFit best = start;
  for (const double long_sides :
       IsFisheye(camera.model) ? kFisheyeFocalLengthGrid : kFocalLengthGrid) {
    const double focal_scale =
        long_sides * std::max(camera.width, camera.height) / MeanFocal(camera);
    LensFit fit = start.WithCamera(WithScaledFocal(camera, focal_scale));
    if (fit.MeanPairCost() * kMinCostRatioToPreferFocal < best.MeanPairCost())
      best = std::move(fit);
  }
  return best;
}

// Tells whether one lens suits nearly all the pairs, as it would not if the camera had zoomed.
bool PairsAgreeOnOneLens(const LensFit& fit, double loss_scale_px) {
  const std::vector<double> free_costs = fit.PairCostsWithFreeFundamental();
  std::size_t disagreeing = 0;
  for (std::size_t i = 0; i < free_costs.size(); ++i) {
    // The second term allows for a principal point that is a little off the centre.
    const double max_cost =
        kMaxPoseToFundamentalCostRatio * free_costs[i] + 0.05 * loss_scale_px * loss_scale_px;
    if (fit.pair_costs()[i] > max_cost) ++disagreeing;
  }
  return disagreeing <= kMaxShareOfPairsDisagreeingWithLens * free_costs.size();
}

double SumOfCosts(const std::vector<double>& costs) {
  return std::reduce(costs.begin(), costs.end());
}

// Tells whether a round's fit calls for collecting the inliers again. A first fit that ends at the
// bound of its radial term always does: the bound, and not the lens, has limited its gain.
bool HasDistortionChangedMuch(const LensFit& start, const LensFit& fit, int round) {
  if (round == 1 && HasGreatestPlausibleBarrel(fit.camera())) return true;
  return SumOfCosts(start.PairCostsWithFreeFundamental()) >=
         kMinCostRatioToRecollectInliers * SumOfCosts(fit.PairCostsWithFreeFundamental());
}

// Returns the result for a camera that has too few usable pairs.
Calibration CalibrationWithTooFewPairs(const Camera& prior) {
  return {.camera = prior, .had_enough_pairs = false, .could_test_focal_prior = false};
}

// Returns the chance that a fair coin comes up heads this often or more, in `heads + tails` throws.
double SignTestPValue(std::ptrdiff_t heads, std::ptrdiff_t tails) {
  double term = std::pow(0.5, heads + tails);
  double chance = term;
  for (std::ptrdiff_t fewer = 1; fewer <= tails; ++fewer) {
    term *= static_cast<double>(heads + tails - fewer + 1) / fewer;
    chance += term;
  }
  return chance;
}

// Tells whether the pairs, each with one vote, say that `other` fits worse than `best`. Many pairs
// fit any focal length about as well, so only those vote whose cost changes markedly.
bool IsClearlyWorse(const LensFit& other, const LensFit& best) {
  // This many squared pixels are added to each cost, so that two near-perfect fits count as equal.
  constexpr double kNoiseFloorSquaredPx = 1e-3;
  const auto count = std::ssize(best.pair_costs());
  const auto costs = [&](const LensFit& fit) -> Eigen::ArrayXd {
    return Eigen::Map<const Eigen::ArrayXd>(fit.pair_costs().data(), count) + kNoiseFloorSquaredPx;
  };
  const Eigen::ArrayXd rises = costs(other) / costs(best);
  if (2 * (rises > kCostRatioToSkipSignTest).count() > count) return true;
  return std::ranges::any_of(kCostRatioThresholdsForSignTest, [&](double rise) {
    return SignTestPValue((rises > rise).count(), (rises < 1 / rise).count()) <
           kSignTestSignificanceLevel;
  });
}

// Fits a lens to one camera's pairs, and decides how much of the fit replaces the prior.
class Calibrator {
 public:
  Calibrator(const Camera& prior, std::span<const CalibrationPair> pairs, int threads)
      : prior_camera_(prior),
        pairs_(pairs),
        threads_(threads),
        has_radial_term_(HasRadialTerm(prior.model)),
        loss_scale_px_(pairs.front().options.max_error / 2) {}

  // A wrong lens hides the matches near the rim. So if a round changes the distortion much, the
  // next collects the inliers again under the new lens.
  Calibration Run() const {
    // A perspective lens starts from the usual guess, so that a wrong prior leaves no trace.
    Camera camera = InfoOf(prior_camera_.model).projection == Projection::kPerspective
                        ? PriorCamera(prior_camera_.model, prior_camera_.width,
                                      prior_camera_.height, std::nullopt)
                        : prior_camera_;
    for (int round = 1;; ++round) {
      const std::vector<CalibrationInliers> samples =
          SelectCalibrationInliersOfPairs(pairs_, camera, threads_);
      if (samples.size() < kMinPairsToCalibrate) return CalibrationWithTooFewPairs(prior_camera_);
      const LensFit start(camera, samples, loss_scale_px_, threads_);
      LensFit fit = start.Optimized({.focal = false, .radial = has_radial_term_});
      if (round == 1) fit = GridSearchFocalLength(fit);
      fit = fit.Optimized({.focal = true, .radial = has_radial_term_});
      // The search can miss a lens that is far from every start, and the prior may know of it.
      if (round == 1 && prior_camera_.focal_known &&
          !IsFocalNearPrior(fit, kFocalScaleForSensitivityTest - 1)) {
        const LensFit at_prior = RefitWithPriorFocal(fit);
        if (at_prior.MeanPairCost() < fit.MeanPairCost())
          fit = at_prior.Optimized({.focal = true, .radial = has_radial_term_});
      }
      if (round == kMaxCalibrationRounds || !HasDistortionChangedMuch(start, fit, round)) {
        if (PairsAgreeOnOneLens(fit, loss_scale_px_)) return ChooseCamera(fit);
        return {.camera = prior_camera_, .could_test_focal_prior = false, .pairs_disagree = true};
      }
      camera = fit.camera();
    }
  }

 private:
  // Returns the fit with its focal length multiplied by `focal_scale`, and its radial term
  // optimised again.
  LensFit RefitWithScaledFocal(const LensFit& fit, double focal_scale) const {
    return fit.WithCamera(WithScaledFocal(fit.camera(), focal_scale))
        .Optimized({.focal = false, .radial = has_radial_term_});
  }

  LensFit RefitWithPriorFocal(const LensFit& fit) const {
    return RefitWithScaledFocal(fit, MeanFocal(prior_camera_) / MeanFocal(fit.camera()));
  }

  // Tells whether the fit's focal length and the prior's differ by less than this share.
  bool IsFocalNearPrior(const LensFit& fit, double share_of_prior) const {
    const double focal_scale = MeanFocal(prior_camera_) / MeanFocal(fit.camera());
    return std::max(focal_scale, 1 / focal_scale) < 1 + share_of_prior;
  }

  // Tells whether the motion pins the focal length down from both sides.
  bool MatchesDetermineFocal(const LensFit& best) const {
    return std::ranges::all_of(
        std::array{kFocalScaleForSensitivityTest, 1 / kFocalScaleForSensitivityTest},
        [&](double focal_scale) {
          const LensFit probe = RefitWithScaledFocal(best, focal_scale);
          return probe.MeanPairCost() > kMinCostRatioToPreferFocal * best.MeanPairCost() ||
                 IsClearlyWorse(probe, best);
        });
  }

  // Takes the estimated focal length if the matches determine it, and refute any prior. If they
  // refute the prior but determine nothing, as over flat ground, the estimate is only a better
  // guess.
  Calibration ChooseFocal(const LensFit& best) const {
    const double tolerance =
        std::max(kFocalPriorRelativeTolerance,
                 kRelativeFocalBiasOfOnePair / std::sqrt(best.pair_costs().size()));
    const bool is_determined = MatchesDetermineFocal(best);
    if (prior_camera_.focal_known && IsFocalNearPrior(best, tolerance))
      return {.camera = prior_camera_,
              .confirmed_focal_prior =
                  is_determined && IsFocalNearPrior(best, kFocalPriorRelativeTolerance)};
    const bool replaces_prior =
        prior_camera_.focal_known ? IsClearlyWorse(RefitWithPriorFocal(best), best) : is_determined;
    if (!replaces_prior) return {.camera = prior_camera_, .could_test_focal_prior = is_determined};
    Calibration result{IdealCamera(prior_camera_.model, prior_camera_.width, prior_camera_.height,
                                   MeanFocal(best.camera())),
                       is_determined};
    result.camera.focal_known = is_determined;
    return result;
  }

  // Chooses the focal length, and then adds the radial term if that clearly lowers the cost.
  Calibration ChooseCamera(const LensFit& best) const {
    Calibration result = ChooseFocal(best);
    if (!has_radial_term_) return result;

    // A radial term must do more than make up for a focal length that is only a guess.
    const LensFit distorted =
        result.camera.params[0] == prior_camera_.params[0] ? RefitWithPriorFocal(best) : best;
    const LensFit undistorted =
        distorted.WithCamera(result.camera)
            .Optimized({.focal = !result.camera.focal_known, .radial = false});
    if (distorted.MeanPairCost() < kMaxCostRatioToKeepRadialTerm * undistorted.MeanPairCost()) {
      const int focal_count = InfoOf(prior_camera_.model).FocalCount();
      std::copy(distorted.camera().params.begin() + focal_count, distorted.camera().params.end(),
                result.camera.params.begin() + focal_count);
      result.camera = WithPlausibleRadialTerm(result.camera);
    }
    return result;
  }

  const Camera& prior_camera_;
  std::span<const CalibrationPair> pairs_;
  int threads_;
  bool has_radial_term_;
  double loss_scale_px_;
};

}  // namespace

Calibration Calibrate(const Camera& prior, std::span<const CalibrationPair> pairs, int threads) {
  if (pairs.size() < kMinPairsToCalibrate) return CalibrationWithTooFewPairs(prior);
  Calibration found = Calibrator(prior, pairs, threads).Run();
  // OpenMP's idle threads would otherwise spin on the cores that the next stage needs.
  omp_pause_resource_all(omp_pause_soft);
  return found;
}

}  // namespace tiepoint
