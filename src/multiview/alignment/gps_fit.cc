// Least median of squares on pairs of images gives an upright start. Umeyama's closed form then
// refines it, with Cauchy's weights. The positions of a straight flight leave the roll open, and
// those of a short walk are too noisy to give the tilt, so a prior keeps the model near upright.

#include "multiview/alignment/gps_fit.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <complex>

#include "base/median.h"
#include "geometry/cameras/earth.h"
#include "geometry/estimation/ransac.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

using Eigen::Vector3d;

constexpr std::size_t kMinLocatedImages = 3;
constexpr int kGpsFitTrials = 100;
constexpr int kGpsFitRefinements = 20;
constexpr double kGpsLossScalePerTypicalError = 3;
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

// A centre and its position in metres from the origin.
struct Anchor {
  // Without an altitude, only the horizontal part counts.
  Vector3d ErrorUnder(const Similarity& similarity) const {
    Vector3d error = similarity(centre) - position;
    if (!has_altitude) error.z() = 0;
    return error;
  }

  Vector3d centre;
  Vector3d position;
  bool has_altitude;
};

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

// Returns the median residual, not counting the two positions that any fit can match. It has
// Rousseeuw's correction for small samples.
double TypicalGpsError(std::span<const Anchor> anchors, const Similarity& similarity) {
  std::vector<double> errors;
  for (const Anchor& anchor : anchors) errors.push_back(anchor.ErrorUnder(similarity).norm());
  const auto middle = errors.begin() + std::ssize(errors) / 2 + 1;
  std::ranges::nth_element(errors, middle);
  return std::max(kMinGpsErrorMetres, *middle * (1 + 5.0 / (errors.size() - 2)));
}

std::optional<Similarity> BestUprightSimilarity(std::span<const Anchor> anchors) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): The result must repeat.
  Random random(0);
  std::optional<Similarity> best;
  double best_error = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < kGpsFitTrials; ++trial) {
    const Anchor& a = anchors[RandomBelow(random, anchors.size())];
    const Anchor& b = anchors[RandomBelow(random, anchors.size())];
    const Vector3d from = b.centre - a.centre;
    const Vector3d to = b.position - a.position;
    const std::complex<double> ratio =
        std::complex(to.x(), to.y()) / std::complex(from.x(), from.y());
    if (!std::isnormal(std::abs(ratio))) continue;
    Similarity similarity{std::abs(ratio),
                          Eigen::AngleAxisd(std::arg(ratio), Vector3d::UnitZ()).matrix()};
    similarity.translation = a.position - similarity(a.centre);
    const double error = TypicalGpsError(anchors, similarity);
    if (error >= best_error) continue;
    best = similarity;
    best_error = error;
  }
  return best;
}

// Takes one step of reweighted least squares. `upright_weight` is the prior's, in square metres.
Similarity RefitSimilarity(std::span<const Anchor> anchors, const Similarity& start,
                           double upright_weight) {
  const double error = TypicalGpsError(anchors, start);
  Eigen::VectorXd weights(anchors.size());
  Eigen::Matrix3Xd centres(3, anchors.size());
  Eigen::Matrix3Xd positions(3, anchors.size());
  for (Eigen::Index i = 0; i < weights.size(); ++i) {
    const Vector3d miss = anchors[i].ErrorUnder(start);
    weights[i] = std::pow(1 + (miss / (kGpsLossScalePerTypicalError * error)).squaredNorm(), -2);
    centres.col(i) = anchors[i].centre;
    positions.col(i) = start(anchors[i].centre) - miss;
  }
  weights /= weights.sum();
  const Vector3d mean_centre = centres * weights;
  const Vector3d mean_position = positions * weights;
  centres.colwise() -= mean_centre;
  positions.colwise() -= mean_position;
  const Eigen::Matrix3d correlation =
      (positions * weights.asDiagonal()).lazyProduct(centres.transpose());
  Eigen::Matrix3d with_prior = start.scale * correlation;
  with_prior(2, 2) += upright_weight;
  Similarity refit{.rotation = NearestRotation(with_prior)};
  refit.scale = refit.rotation.cwiseProduct(correlation).sum() /
                centres.colwise().squaredNorm().dot(weights.transpose());
  refit.translation = mean_position - refit(mean_centre);
  return refit;
}

Similarity RefitRepeatedly(std::span<const Anchor> anchors, Similarity similarity,
                           double upright_weight) {
  for (int step = 0; step < kGpsFitRefinements && similarity.scale > 0; ++step)
    similarity = RefitSimilarity(anchors, similarity, upright_weight);
  return similarity;
}

// A first fit without the prior measures the positions' error, which a wrong tilt would inflate.
// The larger that error is, the more the prior counts in the second.
std::optional<Similarity> RefineSimilarity(std::span<const Anchor> anchors, Similarity similarity) {
  similarity = RefitRepeatedly(anchors, similarity, 0);
  const double residual = TypicalGpsError(anchors, similarity);
  const double error =
      std::max(residual, std::min(kOrdinaryGpsErrorMetres, kMaxGpsErrorPerResidual * residual));
  const double weight = std::pow(error / kUprightSigmaRadians, 2) / kIndependentGpsPositions;
  similarity = RefitRepeatedly(anchors, similarity, weight);
  if (similarity.rotation(2, 2) < std::cos(kRefutingTiltRadians))
    similarity = RefitRepeatedly(anchors, similarity, kShareOfRefutedPrior * weight);
  if (!(similarity.scale > 0)) return std::nullopt;
  return similarity;
}

}  // namespace

std::optional<GpsFit> FitToGps(std::span<const LocatedImage> images) {
  if (images.size() < kMinLocatedImages) return std::nullopt;
  GpsFit fit{.similarity = {}, .georeference = {.origin = MedianFix(images), .residuals = {}}};
  const std::vector<Anchor> anchors = AnchorsOf(images, fit.georeference.origin);
  const std::optional<Similarity> start = BestUprightSimilarity(anchors);
  const std::optional<Similarity> refined =
      start ? RefineSimilarity(anchors, *start) : std::nullopt;
  if (!refined) return std::nullopt;
  fit.similarity = *refined;
  std::vector<double> distances;
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    const Vector3d error = anchors[i].ErrorUnder(fit.similarity);
    fit.georeference.residuals.push_back({images[i].image, {error.x(), error.y(), error.z()}});
    distances.push_back(anchors[i].position.head<2>().norm());
  }
  const double spread = MedianOrZero(std::move(distances));
  if (spread < kMinSpreadPerGpsError * TypicalGpsError(anchors, fit.similarity))
    return std::nullopt;
  return fit;
}

}  // namespace tiepoint
