#include "geometry/calibration/camera_changes.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

// Returns the index of the parameter that holds the radial term, or -1 if the model has none.
int RadialParameterIndex(CameraModel model) {
  for (const std::string_view name : {"k1", "k", "omega", "alpha"}) {
    if (const int index = InfoOf(model).IndexOf(name); index >= 0) return index;
  }
  return -1;
}

// Returns the least and the greatest value that calibration may give the radial term.
std::pair<double, double> RangeOfRadialTerm(const Camera& camera) {
  // A long lens has large terms, since its normalised points are small.
  constexpr double kLargestTerm = 5;
  // No real pincushion moves the corners out by more than this share.
  constexpr double kGreatestPincushion = 0.25;
  // A fisheye's k1 lies between the orthographic projection's and about the perspective one's.
  constexpr double kLeastFisheyeTerm = -1.0 / 6;
  constexpr double kGreatestFisheyeTerm = 0.5;
  // The fold stays this far out, in half diagonals, so that the corners keep some resolution.
  constexpr double kNearestFold = 1.01;
  const CameraModelInfo& info = InfoOf(camera.model);
  // The other bounds are those of a lens with one term, and a second one can make up for the first.
  if (const int k2 = info.IndexOf("k2"); k2 >= 0 && camera.params[k2] != 0)
    return {-kLargestTerm, kLargestTerm};
  const double squared_reach =
      std::pow(kNearestFold * std::hypot(camera.width, camera.height) / 2 / MeanFocal(camera), 2);
  // The polynomial r + k1 r^3 turns back where its square is -4 / (27 k1).
  const double folding_k1 = -4 / (27 * squared_reach);
  const double greatest_k1 = std::min(kLargestTerm, kGreatestPincushion / squared_reach);
  switch (info.projection) {
    case Projection::kEquidistant:
      return {std::max(folding_k1, kLeastFisheyeTerm), kGreatestFisheyeTerm};
    case Projection::kFieldOfView:
      return {0.01, 3};
    case Projection::kDivision:
      return {-kLargestTerm, greatest_k1};
    case Projection::kUnified:
      return {0, std::min(1.0, 0.5 + 0.5 / (camera.params[info.IndexOf("beta")] * squared_reach))};
    default:
      return {std::max(folding_k1, -kLargestTerm), greatest_k1};
  }
}

}  // namespace

bool HasRadialTerm(CameraModel model) { return RadialParameterIndex(model) >= 0; }

Camera WithPlausibleRadialTerm(Camera camera) {
  const auto [least, greatest] = RangeOfRadialTerm(camera);
  double& term = camera.params.at(RadialParameterIndex(camera.model));
  term = std::clamp(term, least, greatest);
  return camera;
}

bool HasGreatestPlausibleBarrel(const Camera& camera) {
  // An optimisation that presses against the bound may stop just short of it.
  constexpr double kShareOfBound = 0.99;
  if (!HasRadialTerm(camera.model)) return false;
  const double least = RangeOfRadialTerm(camera).first;
  return least < 0 && camera.params[RadialParameterIndex(camera.model)] <= kShareOfBound * least;
}

Camera WithScaledFocal(Camera camera, double focal_scale) {
  const CameraModelInfo& info = InfoOf(camera.model);
  for (int i = 0; i < info.FocalCount(); ++i) camera.params[i] *= focal_scale;
  if (!HasRadialTerm(camera.model)) return camera;
  if (info.projection == Projection::kPerspective || info.projection == Projection::kDivision)
    camera.params[RadialParameterIndex(camera.model)] *= focal_scale * focal_scale;
  return WithPlausibleRadialTerm(std::move(camera));
}

Camera WithRadialDistortionAdded(Camera camera, double change) {
  double& term = camera.params.at(RadialParameterIndex(camera.model));
  term = camera.model == CameraModel::kFov ? std::sqrt(std::max(term * term - 3 * change, 0.0))
                                           : term + change;
  return WithPlausibleRadialTerm(std::move(camera));
}

}  // namespace tiepoint
