// Least median of squares on pairs of images gives an upright start. Reweighted least squares then
// refines it. The positions of a straight flight leave the roll open, and those of a short walk are
// too noisy to give the tilt, so a prior keeps the model near upright.

#include "multiview/alignment/gps_fit.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <complex>

#include "base/median.h"
#include "geometry/cameras/earth.h"

namespace tiepoint {
namespace {

using Eigen::Vector3d;

constexpr int kGpsFitTrials = 100;
constexpr double kMinGpsErrorMetres = 1e-3;
// The upright that the photos suggest is good to about this angle, which is 5 degrees. If the
// positions tilt the model by twice that in spite of it, it was wrong, and counts for little.
constexpr double kUprightSigmaRadians = 0.087;
constexpr double kRefutingTiltRadians = 2 * kUprightSigmaRadians;
constexpr double kShareOfRefutedPrior = 0.01;
// The errors of GPS drift slowly, so all the positions are worth only this many independent ones.
constexpr double kIndependentGpsPositions = 3;
// Drift also hides in the fit. So the positions are taken to be as poor as an ordinary receiver's,
// unless their residuals are many times smaller, as those of a survey are.
constexpr double kOrdinaryGpsErrorMetres = 4;
constexpr double kMaxGpsErrorPerResidual = 30;
// The positions must spread this many times as far across the ground as they miss the fit.
constexpr double kMinSpreadPerGpsError = 2;

// Returns the medians of the coordinates, which a few wild positions do not move. Longitudes are
// counted from the first, in case the photos straddle the 180th meridian.
GpsFix MedianFix(std::span<const LocatedImage> images) {
  const double reference = images[0].gps.longitude_degrees;
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  std::vector<double> altitudes;
  for (const LocatedImage& image : images) {
    latitudes.push_back(image.gps.latitude_degrees);
    longitudes.push_back(std::remainder(image.gps.longitude_degrees - reference, 360));
    if (image.gps.altitude_m) altitudes.push_back(*image.gps.altitude_m);
  }
  return {MedianOrZero(latitudes), std::remainder(reference + MedianOrZero(longitudes), 360),
          altitudes.empty() ? std::nullopt : std::optional(MedianOrZero(altitudes))};
}

std::vector<Anchor> AnchorsOf(std::span<const LocatedImage> images, const GpsFix& origin) {
  const double latitude = origin.latitude_degrees * std::numbers::pi / 180;
  const double longitude = origin.longitude_degrees * std::numbers::pi / 180;
  const Vector3d east(-std::sin(longitude), std::cos(longitude), 0);
  const Vector3d up(std::cos(latitude) * std::cos(longitude),
                    std::cos(latitude) * std::sin(longitude), std::sin(latitude));
  std::vector<Anchor> anchors;
  for (const LocatedImage& image : images) {
    GpsFix fix = image.gps;
    if (!fix.altitude_m) fix.altitude_m = origin.altitude_m;
    const Vector3d offset =
        Vector3d(EarthCentredMetres(fix).data()) - Vector3d(EarthCentredMetres(origin).data());
    anchors.push_back({image.centre,
                       {east.dot(offset), up.cross(east).dot(offset), up.dot(offset)},
                       image.gps.altitude_m.has_value()});
  }
  return anchors;
}

double TypicalGpsError(std::span<const Anchor> anchors, const Similarity& similarity) {
  return std::max(kMinGpsErrorMetres, TypicalErrorOf(anchors, similarity));
}

// Fits two anchors with a similarity that turns only about the vertical.
std::optional<Similarity> UprightSimilarityOfPair(std::span<const Anchor> two) {
  const Vector3d from = two[1].centre - two[0].centre;
  const Vector3d to = two[1].position - two[0].position;
  const std::complex<double> ratio =
      std::complex(to.x(), to.y()) / std::complex(from.x(), from.y());
  if (!std::isnormal(std::abs(ratio))) return std::nullopt;
  Similarity similarity{std::abs(ratio),
                        Eigen::AngleAxisd(std::arg(ratio), Vector3d::UnitZ()).matrix()};
  similarity.translation = two[0].position - similarity(two[0].centre);
  return similarity;
}

// A first fit without the prior measures the positions' error, which a wrong tilt would inflate.
// The larger that error is, the more the prior counts in the second.
std::optional<Similarity> RefineNearUpright(std::span<const Anchor> anchors,
                                            Similarity similarity) {
  similarity = RefineSimilarity(anchors, similarity);
  const double residual = TypicalGpsError(anchors, similarity);
  const double error =
      std::max(residual, std::min(kOrdinaryGpsErrorMetres, kMaxGpsErrorPerResidual * residual));
  const double weight = std::pow(error / kUprightSigmaRadians, 2) / kIndependentGpsPositions;
  const Eigen::Matrix3d upright = Vector3d(0, 0, weight).asDiagonal();
  similarity = RefineSimilarity(anchors, similarity, upright);
  if (similarity.rotation(2, 2) < std::cos(kRefutingTiltRadians))
    similarity = RefineSimilarity(anchors, similarity, kShareOfRefutedPrior * upright);
  if (!(similarity.scale > 0)) return std::nullopt;
  return similarity;
}

// Returns the fit without its scale, if that moves the centres by less than the positions' error.
std::optional<Similarity> RigidIfAsGood(std::span<const Anchor> anchors, const Similarity& fit) {
  Vector3d mean = Vector3d::Zero();
  for (const Anchor& anchor : anchors) mean += anchor.centre / static_cast<double>(anchors.size());
  std::vector<double> shifts;
  shifts.reserve(anchors.size());
  for (const Anchor& anchor : anchors)
    shifts.push_back(std::abs(fit.scale - 1) * (anchor.centre - mean).norm());
  const double residual = TypicalGpsError(anchors, fit);
  const bool is_survey = kMaxGpsErrorPerResidual * residual < kOrdinaryGpsErrorMetres;
  const double error = is_survey ? residual : std::max(residual, kOrdinaryGpsErrorMetres);
  if (MedianOrZero(std::move(shifts)) > error) return std::nullopt;
  return fit.WithoutScale(mean);
}

}  // namespace

Georeference GeoreferenceAt(const GpsFix& origin, std::span<const LocatedImage> images) {
  Georeference georeference{.origin = origin, .residuals = {}};
  const std::vector<Anchor> anchors = AnchorsOf(images, origin);
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    const Vector3d error = anchors[i].ErrorUnder({});
    georeference.residuals.push_back({images[i].image, {error.x(), error.y(), error.z()}});
  }
  return georeference;
}

std::optional<GpsFit> FitToGps(std::span<const LocatedImage> images, bool are_metres) {
  if (images.size() < kMinAnchors) return std::nullopt;
  const GpsFix origin = MedianFix(images);
  const std::vector<Anchor> anchors = AnchorsOf(images, origin);
  const ScoredSimilarity start = FitByLeastMedian(
      anchors, {.trials = kGpsFitTrials, .sample_size = 2, .min_error = kMinGpsErrorMetres},
      UprightSimilarityOfPair);
  if (!std::isfinite(start.typical_error)) return std::nullopt;
  const std::optional<Similarity> refined = RefineNearUpright(anchors, start.similarity);
  if (!refined) return std::nullopt;
  std::vector<double> distances;
  distances.reserve(anchors.size());
  for (const Anchor& anchor : anchors) distances.push_back(anchor.position.head<2>().norm());
  const double spread = MedianOrZero(std::move(distances));
  if (spread < kMinSpreadPerGpsError * TypicalGpsError(anchors, *refined)) return std::nullopt;
  const std::optional<Similarity> rigid =
      are_metres ? RigidIfAsGood(anchors, *refined) : std::nullopt;
  const Similarity fit = rigid.value_or(*refined);
  std::vector<LocatedImage> moved(images.begin(), images.end());
  for (LocatedImage& image : moved) image.centre = fit(image.centre);
  return GpsFit{fit, GeoreferenceAt(origin, moved), rigid.has_value()};
}

}  // namespace tiepoint
