#pragma once

#include <algorithm>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {

// A long lens has a field of view under 19 degrees.
constexpr double kMinFocalPerSideOfLongLens = 3;

// Tells whether a camera has a long lens. Two such views are nearly affine, and so fit
// any turn in depth (the bas-relief ambiguity).
inline bool IsLongLens(const Camera& camera) {
  return MeanFocal(camera) > kMinFocalPerSideOfLongLens * std::max(camera.width, camera.height);
}

}  // namespace tiepoint
