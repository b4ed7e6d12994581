#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tiepoint/features.h"

namespace tiepoint {

using Matrix3 = std::array<double, 9>;  // Row-major.

// What the inliers fit. The numbers are those of COLMAP's `config`.
enum class PairKind : std::uint8_t {
  kNone = 0,
  kOther = 1,  // This and the last come only from other programs.
  kCalibrated = 2,
  kUncalibrated = 3,
  kPlanar = 4,
  kPanoramic = 5,
  kPlanarOrPanoramic = 6,
};

// X2 = R X1 + t.
struct RelativePose {
  std::array<double, 4> rotation{1, 0, 0, 0};  // Quaternion w, x, y, z.
  std::array<double, 3> translation{};         // Unit length, or zero for a pure rotation.

  bool operator==(const RelativePose&) const = default;
};

// F and H act on undistorted pixels (x2' F x1 = 0, x2 ~ H x1), and E on normalised coordinates.
struct TwoViewGeometry {
  PairKind kind = PairKind::kNone;
  Matches inliers;
  std::optional<Matrix3> fundamental;
  std::optional<Matrix3> essential;
  std::optional<Matrix3> homography;
  std::optional<RelativePose> pose;

  bool operator==(const TwoViewGeometry&) const = default;
};

// What became of a pair. The numbers are stored in databases.
enum class PairOutcome : std::uint8_t {
  kVerified = 1,
  kTooFewFeatures = 2,
  kTooFewMatches = 3,
  kNoConsistentGeometry = 4,
  kOverlay = 5,  // Its matches lay on something that stays put on screen.
  kContradictsTheViewGraph = 6,
};

}  // namespace tiepoint
