#pragma once

// The values that pass between the steps of verification.

#include <cstdint>
#include <optional>

#include "geometry/estimation/correspondences.h"
#include "geometry/solvers/models.h"
#include "geometry/verifier_tuning.h"
#include "tiepoint/options.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

// A pair's two-view geometry as models that act on bearings. ToPixelGeometry() converts it to
// pixels.
struct TwoViewModels {
  PairKind kind = PairKind::kNone;
  // Every pair but a panoramic one has a fundamental matrix.
  std::optional<Fundamental> fundamental = {};
  // Every pair but a panoramic one has a pose, which is only as good as the focal lengths.
  std::optional<Pose> pose = {};
  // This is true if `fundamental` is the pose's essential matrix, and false if it was fitted
  // freely.
  bool fundamental_is_from_pose = false;
  // Planar and panoramic pairs have a homography.
  std::optional<Homography> homography = {};
  // A panoramic pair has a pure rotation, from which its homography is made.
  std::optional<PureRotation> pure_rotation = {};
};

// The models chosen for a pair, and the indices of the matches within `max_error` of them.
struct TwoViewFit {
  TwoViewModels models;
  Indices inliers;
};

// Where the less certain of a pair's two focal lengths comes from.
enum class FocalLengthCertainty : std::uint8_t {
  kGuessed,
  kFromExif,  // It was read from EXIF, and may be wrong.
  kMeasured,  // The user gave it, or calibration found or confirmed it.
  kExact,     // Both cameras are spherical, and so have none that could be wrong.
};

// The input of estimation and of the choice of a model. It refers to values that must outlive it.
struct TwoViewFitProblem {
  // Returns the threshold at which models are fitted, which is tighter than `max_error`.
  double FitThresholdPx() const {
    return tuning.estimation.threshold_per_max_error * options.max_error;
  }

  // Returns how many of a fundamental matrix's inliers, as a share, a pose must have to be chosen.
  double MinPoseToFundamentalInlierRatio() const {
    if (focal_certainty == FocalLengthCertainty::kExact) return 0;
    return focal_certainty == FocalLengthCertainty::kMeasured ? tuning.choice.measured_pose_share
                                                              : tuning.choice.prior_pose_share;
  }

  // The matches come likeliest first.
  const Correspondences& matches;
  // RANSAC samples only this many of the first matches, and scores all of them.
  int sampling_pool_size;
  // This is true if chance matches have been kept out of the pool, so that few trials are needed.
  bool is_sampling_pool_coherent;
  FocalLengthCertainty focal_certainty;
  VerifyOptions options;
  const VerifierTuning& tuning = kDefaultVerifierTuning;
};

}  // namespace tiepoint
