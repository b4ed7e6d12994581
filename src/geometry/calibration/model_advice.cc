// Where a calibration shows signs of the wrong model, the camera is calibrated again with a rival
// one. Both lenses are then fitted to the inliers that the rival finds, since a wrong lens would
// hide the matches that speak against it.

#include "geometry/calibration/model_advice.h"

#include <algorithm>

#include "geometry/calibration/calibration_inliers.h"
#include "geometry/calibration/camera_changes.h"
#include "geometry/cameras/lens.h"

namespace tiepoint {
namespace {

// A perspective lens may be a fisheye if its distortion draws the corners in by this factor.
constexpr double kBarrelDistortionOfPossibleFisheye = 1.15;
// A rival is plainly better if it divides the cost of most pairs by this.
constexpr double kMinCostRatioOfBetterModel = 1.5;

bool HasStrongBarrelDistortion(const Camera& camera) {
  const Eigen::Vector3d ray = Lens(camera).Unproject(Eigen::Vector2d::Zero()).ray;
  const double corner_px = std::hypot(camera.width, camera.height) / 2;
  // This is also true for a corner that shows no direction.
  return !(MeanFocal(camera) * ray.head<2>().norm() <
           kBarrelDistortionOfPossibleFisheye * corner_px * ray.z());
}

// Returns the model to try next, if the calibration gives a reason to try one.
std::optional<CameraModel> RivalModelFor(const Calibration& found) {
  const CameraModel model = found.camera.model;
  if (!found.had_enough_pairs || IsFisheye(model) || IsSpherical(model)) return std::nullopt;
  if (!HasRadialTerm(model)) return CameraModel::kSimpleRadial;
  if (found.pairs_disagree || HasStrongBarrelDistortion(found.camera))
    return CameraModel::kOpenCvFisheye;
  return std::nullopt;
}

bool FitsPlainlyBetter(const Camera& rival, const Camera& own,
                       std::span<const CalibrationPair> pairs, int threads) {
  const std::vector<CalibrationInliers> samples =
      SelectCalibrationInliersOfPairs(pairs, rival, threads);
  if (samples.size() < kMinPairsToCalibrate) return false;
  const auto costs_of = [&](const Camera& camera) {
    return LensFit(camera, samples, pairs.front().options.max_error / 2, threads)
        .Optimized({.focal = true, .radial = HasRadialTerm(camera.model)})
        .pair_costs();
  };
  const std::vector<double> own_costs = costs_of(own);
  const std::vector<double> rival_costs = costs_of(rival);
  std::size_t better = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (own_costs[i] > kMinCostRatioOfBetterModel * rival_costs[i]) ++better;
  }
  return 2 * better > samples.size();
}

}  // namespace

std::optional<CameraModel> FindBetterCameraModel(const Calibration& found,
                                                 std::span<const CalibrationPair> pairs,
                                                 int threads) {
  std::optional<CameraModel> better;
  Camera best = found.camera;
  Calibration tried = found;
  while (const std::optional<CameraModel> model = RivalModelFor(tried)) {
    tried = Calibrate(PriorCamera(*model, best.width, best.height, std::nullopt), pairs, threads);
    if (tried.had_enough_pairs && !tried.pairs_disagree &&
        FitsPlainlyBetter(tried.camera, best, pairs, threads)) {
      better = model;
      best = tried.camera;
    }
  }
  return better;
}

}  // namespace tiepoint
