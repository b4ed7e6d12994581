#pragma once

// A keypoint with several dominant orientations has a feature for each, and these follow each
// other.

#include <span>

#include "tiepoint/features.h"

namespace tiepoint {

// Tells whether the feature is another orientation of the keypoint before it.
inline bool IsFurtherOrientation(std::span<const Keypoint> keypoints, std::size_t feature) {
  return feature > 0 && keypoints[feature].x == keypoints[feature - 1].x &&
         keypoints[feature].y == keypoints[feature - 1].y;
}

}  // namespace tiepoint
