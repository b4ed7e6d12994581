// Least median of squares on triples of anchors gives the start, and reweighted least squares the
// fit.

#include "multiview/alignment/positions_fit.h"

#include <algorithm>

#include "base/fail.h"
#include "base/median.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr int kPositionsFitTrials = 200;
// The positions must spread this many times as far as they miss the fit.
constexpr double kMinSpreadPerPositionError = 4;
// They are taken to be mirrored if their mirror image fits this many times as well.
constexpr double kMinGainOfMirroring = 4;
// They lie on a line if their spread across it is below this share of that along it.
constexpr double kMinSpreadAcrossLine = 1e-3;

std::optional<Similarity> SimilarityOfTriple(std::span<const Anchor> triple) {
  Matrix3d centres;
  Matrix3d positions;
  centres << triple[0].centre, triple[1].centre, triple[2].centre;
  positions << triple[0].position, triple[1].position, triple[2].position;
  const Vector3d mean_centre = centres.rowwise().mean();
  const Vector3d mean_position = positions.rowwise().mean();
  centres.colwise() -= mean_centre;
  positions.colwise() -= mean_position;
  Similarity similarity{positions.norm() / centres.norm(),
                        NearestRotation(positions * centres.transpose())};
  if (!std::isnormal(similarity.scale)) return std::nullopt;
  similarity.translation = mean_position - similarity(mean_centre);
  return similarity;
}

ScoredSimilarity BestSimilarityOf(std::span<const Anchor> anchors) {
  ScoredSimilarity best = FitByLeastMedian(
      anchors, {.trials = kPositionsFitTrials, .sample_size = 3}, SimilarityOfTriple);
  if (!std::isfinite(best.typical_error)) return best;
  const Similarity refined = RefineSimilarity(anchors, best.similarity);
  return refined.scale > 0 ? ScoredSimilarity{refined, TypicalErrorOf(anchors, refined)} : best;
}

// The principal axes of the centres after a similarity. Unlike the positions, those have no
// outliers.
struct PrincipalAxes {
  PrincipalAxes(std::span<const Anchor> anchors, const Similarity& similarity) {
    for (const Anchor& anchor : anchors) mean += similarity(anchor.centre) / anchors.size();
    Matrix3d scatter = Matrix3d::Zero();
    for (const Anchor& anchor : anchors) {
      const Vector3d offset = similarity(anchor.centre) - mean;
      scatter += offset * offset.transpose() / anchors.size();
    }
    const Svd svd = ComputeSvd(scatter);
    longest = svd.v.col(0);
    spread = svd.singular_values.cwiseSqrt();
  }

  Vector3d mean = Vector3d::Zero();
  Vector3d longest;
  // These are the standard deviations along the axes, largest first.
  Vector3d spread;
};

// Adds the turn about the longest axis that brings the model's z nearest to that of the positions.
Similarity RolledUpright(const Similarity& similarity, const PrincipalAxes& axes) {
  const Vector3d from = axes.longest.cross(similarity.rotation.col(2));
  const Vector3d to = axes.longest.cross(Vector3d::UnitZ());
  const double angle = std::atan2(axes.longest.dot(from.cross(to)), from.dot(to));
  const Matrix3d roll = Eigen::AngleAxisd(angle, axes.longest).matrix();
  return {similarity.scale, roll * similarity.rotation,
          axes.mean + roll * (similarity.translation - axes.mean)};
}

double MedianResidualOf(std::span<const Anchor> anchors, const Similarity& similarity) {
  std::vector<double> errors;
  errors.reserve(anchors.size());
  for (const Anchor& anchor : anchors) errors.push_back(anchor.ErrorUnder(similarity).norm());
  return MedianOrZero(std::move(errors));
}

}  // namespace

PositionsFit FitToPositions(std::span<const Anchor> anchors) {
  if (anchors.size() < kMinAnchors)
    Fail("only {} placed photo(s) have a position, and {} are needed", anchors.size(), kMinAnchors);
  const ScoredSimilarity best = BestSimilarityOf(anchors);
  if (!std::isfinite(best.typical_error)) Fail("the positions or the photos are all in one spot");
  std::vector<Anchor> mirrored(anchors.begin(), anchors.end());
  for (Anchor& anchor : mirrored) anchor.position.x() *= -1;
  const PrincipalAxes moved(anchors, best.similarity);
  const Vector3d& spread = moved.spread;
  const double residual = MedianResidualOf(anchors, best.similarity);
  const ScoredSimilarity of_mirrored = BestSimilarityOf(mirrored);
  // Three points, or any in one plane, fit their mirror image equally well but for chance.
  if (kMinGainOfMirroring * of_mirrored.typical_error < residual &&
      residual > kMinSpreadAcrossLine * spread[0]) {
    Fail(
        "the positions are a mirror image of the model, so their frame is left-handed; exchange x "
        "and y if they are northing and easting");
  }
  if (kMinSpreadPerPositionError * residual > spread[0]) {
    Fail(
        "the positions do not fit the model: their median residual is {:.3g}, and their spread "
        "{:.3g}; each name needs its own photo's position, with one unit for x, y and z",
        residual, spread[0]);
  }
  PositionsFit fit{.similarity = best.similarity};
  fit.is_collinear =
      spread[1] < std::max(kMinSpreadPerPositionError * residual, kMinSpreadAcrossLine * spread[0]);
  if (fit.is_collinear) fit.similarity = RolledUpright(best.similarity, moved);
  return fit;
}

void Transform(const Similarity& similarity, ModelPiece& piece) {
  for (PlacedImage& image : piece.images)
    image.pose = ToAbsolutePose(similarity(ToCameraPose(image.pose)));
  for (std::array<double, 3>& position : piece.points.positions)
    Vector3d::Map(position.data()) = similarity(Vector3d(position.data()));
}

}  // namespace tiepoint
