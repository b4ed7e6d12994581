#pragma once

// A keypoint recurs if another photo has one at the same place, with the same scale and angle. That
// needs no descriptors, and so is far cheaper than matching.

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/floor_within.h"
#include "tiepoint/camera.h"
#include "tiepoint/features.h"

namespace tiepoint {

// Returns how far noise may move a keypoint, in full-size pixels. That is one pixel of the image in
// which it was found, and more for a large feature, as on a background that is out of focus.
inline float RecurrenceTolerancePx(const Keypoint& point, double pixel_size) {
  constexpr float kTolerancePerScale = 0.1f;
  return static_cast<float>(pixel_size) + kTolerancePerScale * point.scale;
}

// Tells whether two keypoints differ in scale and angle by no more than noise makes them.
inline bool HaveSameScaleAndAngle(const Keypoint& a, const Keypoint& b) {
  constexpr float kMaxScaleRatio = 1.15f;
  constexpr float kMaxAngleRadians = 0.15f;
  return std::max(a.scale, b.scale) < kMaxScaleRatio * std::min(a.scale, b.scale) &&
         std::abs(std::remainder(a.angle - b.angle, 2 * std::numbers::pi_v<float>)) <
             kMaxAngleRadians;
}

inline Eigen::Vector2f PixelOfKeypoint(const Keypoint& point) { return {point.x, point.y}; }

// The picture is divided into this many cells along each side, to tell where something lies.
inline constexpr int kPictureCellsPerSide = 16;
inline constexpr int kPictureCellCount = kPictureCellsPerSide * kPictureCellsPerSide;

inline int PictureCellOf(const Keypoint& point, const Camera& camera) {
  const auto along = [](float position, int size) {
    return FloorWithin(position * kPictureCellsPerSide / size, kPictureCellsPerSide - 1);
  };
  return along(point.y, camera.height) * kPictureCellsPerSide + along(point.x, camera.width);
}

}  // namespace tiepoint
