#pragma once

// Robust fits of a similarity that takes camera centres to where they should be.

#include <functional>
#include <limits>
#include <optional>
#include <span>

#include "base/sparse_model.h"
#include "geometry/solvers/models.h"

namespace tiepoint {

struct Similarity {
  Eigen::Vector3d operator()(const Eigen::Vector3d& point) const {
    return scale * (rotation * point) + translation;
  }

  CameraPose operator()(const CameraPose& pose) const {
    return {pose.rotation * rotation.transpose(), (*this)(pose.centre)};
  }

  // Returns the rigid motion that turns as this does, and takes `pivot` to the same place.
  Similarity WithoutScale(const Eigen::Vector3d& pivot) const {
    return {1, rotation, (*this)(pivot)-rotation * pivot};
  }

  double scale = 1;
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();
};

// A centre, and the position that it should get.
struct Anchor {
  // Without an altitude, only the horizontal part counts.
  Eigen::Vector3d ErrorUnder(const Similarity& similarity) const {
    Eigen::Vector3d error = similarity(centre) - position;
    if (!has_altitude) error.z() = 0;
    return error;
  }

  Eigen::Vector3d centre;
  Eigen::Vector3d position;
  bool has_altitude = true;
};

// The next three functions need this many anchors.
constexpr std::size_t kMinAnchors = 3;

// Returns the median residual, not counting the two positions that any fit can match. It has
// Rousseeuw's correction for small samples, and is never 0.
double TypicalErrorOf(std::span<const Anchor> anchors, const Similarity& similarity);

struct ScoredSimilarity {
  Similarity similarity = {};
  double typical_error = std::numeric_limits<double>::infinity();
};

struct LeastMedianOptions {
  int trials;
  std::size_t sample_size;
  // Typical errors below this count as equal, so the earlier trial wins.
  double min_error = 0;
};

// Returns the similarity that fits a minimal sample, or nothing if the sample is degenerate.
using MinimalSimilaritySolver = std::function<std::optional<Similarity>(std::span<const Anchor>)>;

// Finds a similarity by least median of squares (Rousseeuw, 1984). It solves random samples of the
// anchors, and returns the solution with the least typical error. That error is infinite if every
// sample was degenerate. The result is a function of the arguments alone.
ScoredSimilarity FitByLeastMedian(std::span<const Anchor> anchors,
                                  const LeastMedianOptions& options,
                                  const MinimalSimilaritySolver& solve);

// Refines a similarity by reweighted least squares, with Cauchy's weights. `rotation_prior` pulls
// the rotation R towards a large trace of R' times it, and is in the positions' units squared. If
// the fit fails, its scale is not above 0.
Similarity RefineSimilarity(std::span<const Anchor> anchors, Similarity similarity,
                            const Eigen::Matrix3d& rotation_prior = Eigen::Matrix3d::Zero());

// Fits one or more poses to their targets, a minority of which may be wrong. The rotations settle
// what the centres of a straight walk leave open. The scale is 1 unless `fits_scale` is true, for
// which the centres must differ.
Similarity FitPosesToTargets(std::span<const CameraPose> poses, std::span<const CameraPose> targets,
                             bool fits_scale);

// Tells whether the similarity moves the anchors' centres by no more than rounding does.
bool LeavesInPlace(const Similarity& similarity, std::span<const Anchor> anchors);

}  // namespace tiepoint
