// Each step of refinement is Umeyama's closed form ("Least-squares estimation of transformation
// parameters between two point patterns", 1991), with weights.

#include "multiview/alignment/similarity_fit.h"

#include <algorithm>

#include "base/median.h"
#include "geometry/estimation/ransac.h"
#include "geometry/solvers/decompose.h"
#include "multiview/view_graph.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr int kSimilarityRefinements = 20;
constexpr int kTrialsOfAnchorPairs = 100;
constexpr double kAnchorLossScalePerTypicalError = 3;
// Lengths and angles below this, relative to the coordinates, are rounding errors.
constexpr double kRelativeRoundingError = 1e-12;

Similarity RefitSimilarity(std::span<const Anchor> anchors, const Similarity& start,
                           const Matrix3d& rotation_prior) {
  const double loss_scale = kAnchorLossScalePerTypicalError * TypicalErrorOf(anchors, start);
  Eigen::VectorXd weights(anchors.size());
  Eigen::Matrix3Xd centres(3, anchors.size());
  Eigen::Matrix3Xd positions(3, anchors.size());
  for (Eigen::Index i = 0; i < weights.size(); ++i) {
    const Vector3d miss = anchors[i].ErrorUnder(start);
    weights[i] = std::pow(1 + (miss / loss_scale).squaredNorm(), -2);
    centres.col(i) = anchors[i].centre;
    positions.col(i) = start(anchors[i].centre) - miss;
  }
  weights /= weights.sum();
  const Vector3d mean_centre = centres * weights;
  const Vector3d mean_position = positions * weights;
  centres.colwise() -= mean_centre;
  positions.colwise() -= mean_position;
  const Matrix3d correlation = (positions * weights.asDiagonal()).lazyProduct(centres.transpose());
  Similarity refit{.rotation = NearestRotation(start.scale * correlation + rotation_prior)};
  refit.scale = refit.rotation.cwiseProduct(correlation).sum() /
                centres.colwise().squaredNorm().dot(weights.transpose());
  refit.translation = mean_position - refit(mean_centre);
  return refit;
}

// The geometric median of rotations, and the median of their angles from it.
struct MedianRotation {
  // This is Weiszfeld's iteration on chordal distances.
  explicit MedianRotation(std::span<const Matrix3d> rotations) {
    std::vector<double> angles(rotations.size(), 1);
    for (int step = 0; step < kSimilarityRefinements; ++step) {
      Matrix3d sum = Matrix3d::Zero();
      for (std::size_t i = 0; i < rotations.size(); ++i) sum += rotations[i] / angles[i];
      rotation = NearestRotation(sum);
      for (std::size_t i = 0; i < rotations.size(); ++i) angles[i] = AngleTo(rotations[i]);
    }
    typical_error_radians = MedianOrZero(std::move(angles));
  }

  // This is right for small angles, and is never 0.
  double AngleTo(const Matrix3d& other) const {
    return kRelativeRoundingError + (other - rotation).norm() / std::numbers::sqrt2;
  }

  Matrix3d rotation;
  double typical_error_radians;
};

// Returns the similarity with this rotation that fits two anchors best. Its scale is 1 if they give
// none.
Similarity SimilarityOfTwoAnchors(const Anchor& a, const Anchor& b, const Matrix3d& rotation) {
  const double scale = (a.position - b.position).norm() / (a.centre - b.centre).norm();
  Similarity similarity{std::isnormal(scale) ? scale : 1, rotation};
  similarity.translation =
      (a.position + b.position - similarity(a.centre) - similarity(b.centre)) / 2;
  return similarity;
}

// Tries the first anchor with the last, and then random pairs of anchors.
Similarity BestSimilarityWithRotation(std::span<const Anchor> anchors, const Matrix3d& rotation) {
  Similarity of_ends = SimilarityOfTwoAnchors(anchors.front(), anchors.back(), rotation);
  if (anchors.size() < kMinAnchors) return of_ends;
  const auto solve = [&](std::span<const Anchor> two) -> std::optional<Similarity> {
    if (two[0].centre == two[1].centre) return std::nullopt;
    return SimilarityOfTwoAnchors(two[0], two[1], rotation);
  };
  const ScoredSimilarity best =
      FitByLeastMedian(anchors, {.trials = kTrialsOfAnchorPairs, .sample_size = 2}, solve);
  return best.typical_error < TypicalErrorOf(anchors, of_ends) ? best.similarity : of_ends;
}

}  // namespace

double TypicalErrorOf(std::span<const Anchor> anchors, const Similarity& similarity) {
  std::vector<double> errors;
  errors.reserve(anchors.size());
  for (const Anchor& anchor : anchors) {
    errors.push_back(anchor.ErrorUnder(similarity).norm() +
                     kRelativeRoundingError * (1 + anchor.position.norm()));
  }
  const auto middle = errors.begin() + std::ssize(errors) / 2 + 1;
  std::ranges::nth_element(errors, middle);
  return *middle * (1 + 5.0 / (errors.size() - 2));
}

ScoredSimilarity FitByLeastMedian(std::span<const Anchor> anchors,
                                  const LeastMedianOptions& options,
                                  const MinimalSimilaritySolver& solve) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): The result must repeat.
  Random random(0);
  std::vector<Anchor> sample(options.sample_size);
  ScoredSimilarity best;
  for (int trial = 0; trial < options.trials; ++trial) {
    for (Anchor& anchor : sample) anchor = anchors[RandomBelow(random, anchors.size())];
    const std::optional<Similarity> similarity = solve(sample);
    if (!similarity) continue;
    const double error = std::max(TypicalErrorOf(anchors, *similarity), options.min_error);
    if (error < best.typical_error) best = {*similarity, error};
  }
  return best;
}

Similarity RefineSimilarity(std::span<const Anchor> anchors, Similarity similarity,
                            const Matrix3d& rotation_prior) {
  for (int step = 0; step < kSimilarityRefinements && similarity.scale > 0; ++step)
    similarity = RefitSimilarity(anchors, similarity, rotation_prior);
  return similarity;
}

Similarity FitPosesToTargets(std::span<const CameraPose> poses, std::span<const CameraPose> targets,
                             bool fits_scale) {
  std::vector<Matrix3d> rotations(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i)
    rotations[i] = targets[i].rotation.transpose() * poses[i].rotation;
  const MedianRotation median(rotations);
  // A rotation exposes a wrong target even among so few that the centres cannot.
  const double tolerance = std::max(kRotationToleranceRadians, 3 * median.typical_error_radians);
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (median.AngleTo(rotations[i]) <= tolerance)
      anchors.push_back({poses[i].centre, targets[i].centre});
  }
  if (!fits_scale) return SimilarityOfTwoAnchors(anchors[0], anchors[0], median.rotation);
  Similarity start = BestSimilarityWithRotation(anchors, median.rotation);
  if (anchors.size() < kMinAnchors) return start;
  // The centres and the rotations each count by the inverse of their variance.
  const Similarity by_centres = RefineSimilarity(anchors, start);
  if (!(by_centres.scale > 0)) return start;
  const double lever = TypicalErrorOf(anchors, by_centres) / median.typical_error_radians;
  const Similarity by_both = RefineSimilarity(anchors, start, lever * lever / 2 * median.rotation);
  return by_both.scale > 0 ? by_both : start;
}

bool LeavesInPlace(const Similarity& similarity, std::span<const Anchor> anchors) {
  constexpr double kTolerance = 1e4 * kRelativeRoundingError;
  const auto stays = [&](const Anchor& anchor) {
    return (similarity(anchor.centre) - anchor.centre).norm() <=
           kTolerance + kRelativeRoundingError * anchor.centre.norm();
  };
  return similarity.rotation.isIdentity(kTolerance) && std::ranges::all_of(anchors, stays);
}

}  // namespace tiepoint
