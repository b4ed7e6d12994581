#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tiepoint/features.h"

namespace tiepoint {

// A 3x3 matrix in row-major order.
using Matrix3 = std::array<double, 9>;

// The model that a pair's inliers fit. The numbers are those of COLMAP's column `config`.
enum class PairKind : std::uint8_t {
  // The pair has no geometry.
  kNone = 0,
  // Another program stored a kind that is not listed here.
  kOther = 1,
  // The inliers fit an essential matrix.
  kCalibrated = 2,
  // The inliers fit a fundamental matrix, because a focal length is unknown or does not fit them.
  kUncalibrated = 3,
  // The inliers lie mostly on one plane, and fit a homography.
  kPlanar = 4,
  // The camera only rotated, so the pair gives no depth.
  kPanoramic = 5,
  // Another program found a homography, and did not tell a plane from a pure rotation.
  kPlanarOrPanoramic = 6,
};

// The motion that takes a point from the first camera's frame to the second's: X2 = R X1 + t. In
// each frame x points right, y down and z ahead.
struct RelativePose {
  // This is R as a unit quaternion w, x, y, z.
  std::array<double, 4> rotation{1, 0, 0, 0};
  // This is t. It has unit length, or is zero for a pure rotation.
  std::array<double, 3> translation{};

  bool operator==(const RelativePose&) const = default;
};

// A pair's inliers and the models that they fit, from the first image to the second. A model that
// was not estimated is empty. F and H act on undistorted pixels, as x2' F x1 = 0 and x2 ~ H x1. E
// acts likewise on normalised camera coordinates.
struct TwoViewGeometry {
  PairKind kind = PairKind::kNone;
  Matches inliers;
  std::optional<Matrix3> fundamental;
  std::optional<Matrix3> essential;
  std::optional<Matrix3> homography;
  std::optional<RelativePose> pose;

  bool operator==(const TwoViewGeometry&) const = default;
};

// Whether a pair was verified or, if not, why it was rejected. The numbers are stored in databases.
enum class PairOutcome : std::uint8_t {
  kVerified = 1,
  // One of the images has fewer features than VerifyOptions::min_inliers.
  kTooFewFeatures = 2,
  // The pair has fewer raw matches than VerifyOptions::min_inliers.
  kTooFewMatches = 3,
  // Too few of the matches fit any one model, or they lie on a line.
  kNoConsistentGeometry = 4,
  // The matches lie on a logo, a time stamp or another mark that stays at the same pixels.
  kOverlay = 5,
  // The pair's rotation disagrees with those of the other pairs. Only a job can find this.
  kContradictsTheViewGraph = 6,
  // The images show different things that look alike. Only a job can find this.
  kLookAlike = 7,
  // The pair was verified, but the option "exclude-pairs" lists it.
  kExcluded = 8,
};

}  // namespace tiepoint
